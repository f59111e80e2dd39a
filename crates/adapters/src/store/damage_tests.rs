use std::fs;

use proptest::{
    collection::vec,
    option::weighted,
    sample::select,
    strategy::{Strategy, ValueTree},
    test_runner::{RngAlgorithm, TestRng, TestRunner},
};

use super::{sled_log::SledLog, *};

type Model = BTreeMap<String, Vec<u8>>;

/// Makes random commits of values up to `size`, with the same changes to `model`.
async fn work(directory: &Path, model: &mut Model, seed: u8, commits: usize, size: usize) {
    let store = SledStore::open(directory).unwrap();
    let random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
    let mut runner = TestRunner::new_with_rng(Default::default(), random);
    let choices = vec((select(&["job", "status/queued", "text"][..]), 0..60, weighted(0.75, 0..size)), 6);
    for commit in 0..commits {
        let write = |(kind, n, size): (&str, i32, Option<usize>)| {
            let key = format!("{kind}/{n:016}");
            let value =
                size.map(|size| format!("value {seed}.{commit} of {key}.{}", "x".repeat(size)).into());
            (key, value)
        };
        let writes: Writes =
            choices.new_tree(&mut runner).unwrap().current().into_iter().map(write).collect();
        for (key, value) in writes.clone() {
            match value {
                Some(value) => model.insert(key, value),
                None => model.remove(&key),
            };
        }
        store.commit(writes).await.unwrap();
    }
}

fn contents(store: &SledStore) -> Model {
    store.scan("".."~", Direction::Forward, usize::MAX).unwrap().into_iter().collect()
}

fn edit(file: &Path, change: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut bytes = fs::read(file).unwrap();
    change(&mut bytes);
    fs::write(file, &bytes).unwrap();
    bytes
}

fn flip_in(bytes: &mut [u8], text: &[u8]) {
    let places: Vec<_> = memchr::memmem::find_iter(bytes, text).collect();
    assert!(!places.is_empty());
    places.into_iter().for_each(|place| bytes[place] ^= 1);
}

fn duplicate(directory: &Path) -> tempfile::TempDir {
    let to = tempfile::tempdir().unwrap();
    for entry in walkdir::WalkDir::new(directory).min_depth(1).into_iter().map(Result::unwrap) {
        let target = to.path().join(entry.path().strip_prefix(directory).unwrap());
        if entry.path().is_dir() { fs::create_dir(target) } else { fs::copy(entry.path(), target).map(drop) }
            .unwrap();
    }
    to
}

#[tokio::test]
async fn a_log_of_many_segments_is_read_as_sled_reads_it_and_any_of_them_can_be_lost() {
    let (directory, mut model) = (tempfile::tempdir().unwrap(), Model::new());
    for seed in 0..3 {
        work(directory.path(), &mut model, seed, 60, 16_000).await;
        let (log, mut replayed) =
            (SledLog::open(&directory.path().join(SLED)).unwrap(), StoreContents::new());
        let recovered = log.simulate_recovery(0, |message| Some(message.to_vec())).unwrap();
        sled_pages::replay(&recovered.picked, &mut replayed);
        replayed.remove(COMMIT_KEY);
        let replayed =
            replayed.into_iter().map(|(key, value)| (String::from_utf8(key).unwrap(), value[1..].to_vec()));
        assert!(replayed.collect::<Model>() == model, "seed {seed}");
    }
    assert_eq!(SledStore::open(directory.path()).unwrap().repairs(), []);

    let len = directory.path().join("sled/db").metadata().unwrap().len() as usize;
    assert!(len > 2 * sled_log::SEGMENT_BYTES as usize);
    for start in (0..len).step_by(sled_log::SEGMENT_BYTES as usize) {
        let damages: [fn(&mut Vec<u8>, usize); 3] = [
            |log, start| log[start + 5] ^= 1,
            |log, start| log[start + 100] ^= 1,
            |log, start| log.truncate(start),
        ];
        for (kind, damage) in damages.into_iter().enumerate() {
            let damaged = duplicate(directory.path());
            edit(&damaged.path().join("sled/db"), |log| damage(log, start));
            let store = SledStore::open(damaged.path()).unwrap();
            assert!(contents(&store) == model, "damage {kind} at {start}");
            assert!(store.repairs().iter().all(|repair| repair.losses.is_none()));
        }
    }
}

#[tokio::test]
async fn damage_that_a_read_meets_is_repaired_for_that_read() {
    let (directory, mut model) = (tempfile::tempdir().unwrap(), Model::new());
    work(directory.path(), &mut model, 1, 40, 100).await;
    let store = SledStore::open(directory.path()).unwrap();
    edit(&directory.path().join("sled/db"), |log| flip_in(log, model.first_key_value().unwrap().1));
    assert_eq!(contents(&store), model);
    assert!(matches!(&store.repairs()[..], [Repair { losses: None, .. }]));
    store.commit(vec![("later".into(), Some(vec![1]))]).await.unwrap();
}

#[tokio::test]
async fn a_torn_commit_that_was_never_acknowledged_is_no_damage() {
    let (directory, mut model) = (tempfile::tempdir().unwrap(), Model::new());
    work(directory.path(), &mut model, 1, 20, 100).await;
    let acknowledged = fs::read(directory.path().join("copy")).unwrap();
    let store = SledStore::open(directory.path()).unwrap();
    let torn = ["a", "b", "c"].map(|key| (key.into(), Some(format!("torn {key}").into())));
    store.commit(torn.into()).await.unwrap();
    drop(store);
    fs::remove_file(directory.path().join("closed")).unwrap();

    // A power cut can take any part of the commit, and the end of the copy, which is not synced.
    for (part, copied) in [("a", acknowledged.len()), ("b", acknowledged.len() - 9), ("c", 0)] {
        let cut = duplicate(directory.path());
        edit(&cut.path().join("sled/db"), |log| flip_in(log, format!("torn {part}").as_bytes()));
        fs::write(cut.path().join("copy"), &acknowledged[..copied]).unwrap();
        let store = SledStore::open(cut.path()).unwrap();
        assert_eq!((contents(&store), store.repairs()), (model.clone(), Vec::new()));
    }
}

#[tokio::test]
async fn without_a_copy_the_records_behind_the_damage_are_read_from_the_log() {
    let directory = tempfile::tempdir().unwrap();
    let store = SledStore::open(directory.path()).unwrap();
    for n in 0..100 {
        store.commit(vec![(format!("note/{n:03}"), Some(format!("note {n}.").into()))]).await.unwrap();
    }
    store.commit(vec![("note/003".into(), None)]).await.unwrap();
    let mut expected = contents(&store);
    drop(store);
    ["copy", "closed"].into_iter().try_for_each(|name| fs::remove_file(directory.path().join(name))).unwrap();
    let damaged = edit(&directory.path().join("sled/db"), |log| flip_in(log, b"note 0."));
    // The write that has sled save a page anew is only in that page. Which one that is varies from run to run.
    let log = SledLog::open(&directory.path().join(SLED)).unwrap();
    let intact = log.salvage(0, |message| Some(message.body.to_vec())).unwrap().concat();
    expected.retain(|_, value| memchr::memmem::find(&intact, value).is_some());
    assert!(expected.len() >= 97 && !expected.contains_key("note/000"));

    let store = SledStore::open(directory.path()).unwrap();
    let [Repair { kept, losses: Some(_), .. }] = &store.repairs()[..] else {
        panic!("{:?}", store.repairs())
    };
    assert!(fs::read(kept.join("sled/db")).unwrap() == damaged);
    assert_eq!(
        contents(&store).into_iter().filter(|(key, _)| key.starts_with("note/")).collect::<Model>(),
        expected
    );
}

#[tokio::test]
async fn a_repair_that_a_crash_cuts_short_is_finished() {
    let (directory, mut model) = (tempfile::tempdir().unwrap(), Model::new());
    work(directory.path(), &mut model, 1, 5, 100).await;
    fs::rename(directory.path().join("sled"), directory.path().join("sled.ready")).unwrap();
    fs::remove_file(directory.path().join("copy")).unwrap();
    assert_eq!(contents(&SledStore::open(directory.path()).unwrap()), model);
}

#[tokio::test]
async fn the_copy_does_not_grow_with_what_is_replaced() {
    let directory = tempfile::tempdir().unwrap();
    let store = SledStore::open(directory.path()).unwrap();
    for round in 0..20 {
        store.commit((0..10).map(|n| (n.to_string(), Some(vec![round; 30_000]))).collect()).await.unwrap();
    }
    let model = contents(&store);
    drop(store);
    assert!(directory.path().join("copy").metadata().unwrap().len() < 10 * 300_000);
    fs::remove_dir_all(directory.path().join("sled")).unwrap();
    assert!(contents(&SledStore::open(directory.path()).unwrap()) == model);
}

#[tokio::test]
async fn after_a_write_error_reads_fail_with_its_cause_until_the_writer_is_back() {
    let directory = tempfile::tempdir().unwrap();
    let (store, large) = (SledStore::open(directory.path()).unwrap(), directory.path().join("large"));
    store.commit(vec![("small".into(), Some(vec![1]))]).await.unwrap();
    fs::remove_dir(&large).and_then(|()| fs::write(&large, "in the way")).unwrap();
    let refused = store.commit(vec![("large".into(), Some(vec![7; 40_000]))]).await.unwrap_err();
    for error in [refused, store.get("small").unwrap_err()] {
        assert!(
            matches!(error, StoreError::Unavailable(_)) && !error.to_string().contains("disk"),
            "{error}"
        );
    }
    fs::remove_file(&large).unwrap();
    store.reopen().await;
    assert_eq!((store.get("small"), store.get("large")), (Ok(Some(vec![1])), Ok(None)));
}
