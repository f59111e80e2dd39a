use std::fs;

use super::*;

fn put(key: &str, value: &[u8]) -> (String, Option<Vec<u8>>) {
    (key.to_owned(), Some(value.to_vec()))
}

fn large_files(directory: &Path) -> usize {
    fs::read_dir(directory.join("large")).unwrap().count()
}

#[tokio::test]
async fn small_and_large_values_are_there_after_reopening() {
    let directory = tempfile::tempdir().unwrap();
    let large = vec![7; 1 << 20];
    for round in 0..10u8 {
        let store = SledStore::open(directory.path()).unwrap();
        assert_eq!(store.get("small").unwrap(), round.checked_sub(1).map(|last| vec![last]));
        assert_eq!(store.get("large").unwrap(), (round > 0).then(|| large.clone()));
        store.commit(vec![put("small", &[round]), put("large", &large)]).await.unwrap();
    }
    assert_eq!(large_files(directory.path()), 1);
}

#[tokio::test]
async fn removing_a_large_value_removes_its_file() {
    let directory = tempfile::tempdir().unwrap();
    let store = SledStore::open(directory.path()).unwrap();
    store.commit(vec![put("large", &[7; 40_000])]).await.unwrap();
    store.commit(vec![("large".into(), None)]).await.unwrap();
    assert_eq!((store.get("large").unwrap(), large_files(directory.path())), (None, 0));
}

#[tokio::test]
async fn a_scan_takes_from_either_end() {
    let directory = tempfile::tempdir().unwrap();
    let store = SledStore::open(directory.path()).unwrap();
    store.commit(["a", "b", "c", "d", "e"].map(|key| put(key, b"")).into()).await.unwrap();
    let keys = |direction| -> String {
        store.scan("b".."e", direction, 2).unwrap().into_iter().map(|e| e.0).collect()
    };
    assert_eq!((keys(Direction::Forward), keys(Direction::Backward)), ("bc".into(), "dc".into()));
}

#[tokio::test]
async fn a_reader_never_sees_half_a_commit() {
    let directory = tempfile::tempdir().unwrap();
    let store = Arc::new(SledStore::open(directory.path()).unwrap());
    store.commit(vec![put("k000", b"")]).await.unwrap();
    let reader = thread::spawn({
        let store = Arc::clone(&store);
        move || {
            while store.get("done").unwrap().is_none() {
                assert_eq!(store.scan("k".."l", Direction::Forward, 10).unwrap().len(), 1);
            }
        }
    });
    for i in 0..200 {
        store.commit(vec![(format!("k{i:03}"), None), put(&format!("k{:03}", i + 1), b"")]).await.unwrap();
    }
    store.commit(vec![put("done", b"")]).await.unwrap();
    reader.join().unwrap();
}

#[test]
fn a_second_opener_and_a_newer_format_are_refused() {
    let directory = tempfile::tempdir().unwrap();
    let first = SledStore::open(directory.path()).unwrap();
    assert!(matches!(SledStore::open(directory.path()), Err(StoreError::InUse { .. })));
    first.close();
    fs::write(directory.path().join("format"), "2").unwrap();
    assert!(matches!(SledStore::open(directory.path()), Err(StoreError::Newer { .. })));
}

#[tokio::test]
async fn a_kill_while_sled_was_opening_does_not_cost_the_store() {
    let directory = tempfile::tempdir().unwrap();
    let sled = directory.path().join("sled");
    fs::create_dir(&sled).unwrap();
    fs::write(sled.join("conf"), "segment_size: 4194304\nuse_compression: false\nversion: 0.34\n").unwrap();
    SledStore::open(directory.path()).unwrap().commit(vec![put("key", b"value")]).await.unwrap();

    for draft in [&b""[..], b"the first half of a snapshot"] {
        fs::write(sled.join("snap.7FFFFFFFFFFFFFFF.generating"), draft).unwrap();
        assert_eq!(SledStore::open(directory.path()).unwrap().get("key").unwrap(), Some(b"value".to_vec()));
    }
}
