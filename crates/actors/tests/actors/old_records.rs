//! Records as the first release wrote them.

use std::{process::Command, sync::Arc};

use laneway_adapters::store::SledStore;
use laneway_core::{
    Job, JobId,
    job::Executor,
    ports::{Direction, Store},
    records::Records,
};
use serde_json::{Value, json};
use tempfile::TempDir;

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/store-1.tar.gz");
/// The fixture's one job of a child, which ran on a product.
const CHILDS_JOB: JobId = JobId(7);

/// A copy of the fixture's store.
struct OldStore {
    store: Arc<SledStore>,
    records: Records,
    _directory: TempDir,
}

impl OldStore {
    fn open() -> Self {
        let directory = tempfile::tempdir().unwrap();
        assert!(
            Command::new("tar")
                .args(["-xzf", FIXTURE, "-C"])
                .arg(directory.path())
                .status()
                .unwrap()
                .success()
        );
        let store = Arc::new(SledStore::open(&directory.path().join("store")).unwrap());
        Self { records: Records::new(store.clone()), store, _directory: directory }
    }

    /// The fields that are stored under `key`, after the byte for the version.
    fn fields(&self, key: &str) -> Value {
        rmp_serde::from_slice(&self.store.get(key).unwrap().unwrap()[1..]).unwrap()
    }

    /// Reads a job and writes it back, and checks that its record is as it was.
    async fn rewrite(&self, id: JobId) -> Job {
        let (before, job) = (self.fields(&key_of(id)), self.records.job(id).unwrap().unwrap());
        self.store.commit(vec![(key_of(id), None)]).await.unwrap();
        let mut batch = self.records.batch();
        batch.put_job(Some(job.status()), &job);
        batch.commit().await.unwrap();
        check_same(&id.to_string(), &before, &self.fields(&key_of(id)));
        assert_eq!(self.records.job(id).unwrap().as_ref(), Some(&job));
        job
    }
}

fn key_of(id: JobId) -> String {
    format!("job/{:016}", id.0)
}

/// Checks that `new` has every field of `old` with the same value, and that any other field is empty.
fn check_same(path: &str, old: &Value, new: &Value) {
    let (Value::Object(old), Value::Object(new)) = (old, new) else { return assert_eq!(old, new, "{path}") };
    for (name, value) in old {
        let path = format!("{path}.{name}");
        check_same(&path, value, new.get(name).unwrap_or_else(|| panic!("{path} is gone")));
    }
    let empty = [json!(null), json!(0), json!(false), json!([]), json!({})];
    for (name, value) in new.iter().filter(|(name, _)| !old.contains_key(*name)) {
        assert!(empty.contains(value), "{path}.{name} is new, and holds {value}");
    }
}

#[tokio::test]
async fn every_old_job_is_written_back_with_the_same_fields() {
    let old = OldStore::open();
    assert_eq!(old.records.highest_id(), Ok(CHILDS_JOB));
    for id in (1..=CHILDS_JOB.0).map(JobId) {
        let job = old.rewrite(id).await;
        assert!(job.spec().executor.product().is_some() && !job.is_subagent(), "{id}");
    }
}

#[tokio::test]
async fn an_old_subagents_job_is_the_hosts_and_is_written_back_with_the_same_fields() {
    let old = OldStore::open();
    // A subagent's record differs from this one in having the product `dsh`, and a provider as its tier's target.
    let mut fields = old.fields(&key_of(CHILDS_JOB));
    let places = [
        ("/order/product", json!("dsh")),
        ("/routing/tier/route/target", json!({ "provider": "p" })),
        ("/routing/tiers/0/route/target", json!({ "provider": "p" })),
    ];
    for (place, value) in places {
        *fields.pointer_mut(place).unwrap() = value;
    }
    let bytes = [vec![1], rmp_serde::to_vec_named(&fields).unwrap()].concat();
    old.store.commit(vec![(key_of(CHILDS_JOB), Some(bytes))]).await.unwrap();

    let job = old.rewrite(CHILDS_JOB).await;
    assert_eq!((&job.spec().executor, job.is_subagent()), (&Executor::Host, true));
}

#[tokio::test]
async fn an_old_report_that_names_its_child_only_as_its_sender_is_that_childs() {
    let old = OldStore::open();
    let (key, _) = old.store.scan("mail/".."mail/~", Direction::Forward, 1).unwrap().remove(0);
    let mut fields = old.fields(&key);
    assert_eq!((&fields["from"], fields.get("child")), (&json!("child-e23c5575a5a0 (counter)"), None));

    let child = Some("child-e23c5575a5a0".parse().unwrap());
    let report = old.records.reports("session-1", 9).unwrap().remove(0);
    assert_eq!(report.child, child);
    assert_eq!(old.records.report("session-1", report.seq).unwrap().as_ref(), Some(&report));
    assert_eq!(
        old.records.count_reports_by("session-1", |report| report.child),
        Ok([(child.clone(), 1)].into())
    );

    let mut batch = old.records.batch();
    batch.put_report(&report);
    batch.commit().await.unwrap();
    fields["child"] = json!(child);
    assert_eq!(old.fields(&key), fields);
}
