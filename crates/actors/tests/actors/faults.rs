//! The real store and ledgers, with faults where a test wants them.

use std::{
    ops::Range,
    path::Path,
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering},
    },
};

use async_trait::async_trait;
use laneway_adapters::{ledger_files::LedgerFiles, store::SledStore};
use laneway_core::{
    Error, StoreError,
    ports::{Direction, LedgerPath, LedgerStamp, Ledgers, Store},
};
use tokio::sync::oneshot;

use crate::rig::soon;

/// The real store, with faults on commits that touch certain keys.
pub struct FaultyStore {
    sled: SledStore,
    faults: Mutex<Vec<(String, Fault)>>,
    pause: Mutex<Option<(String, oneshot::Sender<Resume>)>>,
}

/// Keeps one commit from reaching the store, until this is dropped.
pub struct Pause {
    reached: oneshot::Receiver<Resume>,
    resume: Option<Resume>,
}

/// A paused commit goes on when this is dropped.
type Resume = oneshot::Sender<()>;

impl Pause {
    /// Waits for the commit to be made.
    pub async fn reached(&mut self) {
        self.resume = Some(soon(&mut self.reached).await.unwrap());
    }
}

#[derive(Clone, Copy)]
pub enum Fault {
    PanicBefore,
    PanicAfter,
    Full,
}

impl FaultyStore {
    pub fn open(directory: &Path) -> Self {
        Self { sled: SledStore::open(directory).unwrap(), faults: Mutex::default(), pause: Mutex::default() }
    }

    pub fn close(&self) {
        self.sled.close();
    }

    /// Spoils the next `times` commits with a key that contains `pattern`.
    pub fn inject(&self, pattern: &str, fault: Fault, times: usize) {
        self.faults.lock().unwrap().extend(vec![(pattern.to_owned(), fault); times]);
    }

    /// Pauses the next commit with a key that contains `pattern`.
    pub fn pause(&self, pattern: &str) -> Pause {
        let (sender, reached) = oneshot::channel();
        *self.pause.lock().unwrap() = Some((pattern.to_owned(), sender));
        Pause { reached, resume: None }
    }

    pub fn is_spent(&self) -> bool {
        self.faults.lock().unwrap().is_empty()
    }
}

#[async_trait]
impl Store for FaultyStore {
    fn get(&self, key: &str) -> Result<Option<Vec<u8>>, StoreError> {
        self.sled.get(key)
    }

    fn scan(
        &self,
        keys: Range<&str>,
        direction: Direction,
        limit: usize,
    ) -> Result<Vec<(String, Vec<u8>)>, StoreError> {
        self.sled.scan(keys, direction, limit)
    }

    async fn commit(&self, writes: Vec<(String, Option<Vec<u8>>)>) -> Result<(), StoreError> {
        let touches = |pattern: &str| writes.iter().any(|(key, _)| key.contains(pattern));
        let pause = self.pause.lock().unwrap().take_if(|(pattern, _)| touches(pattern));
        if let Some((_, reached)) = pause {
            let (resume, resumed) = oneshot::channel();
            drop(reached.send(resume));
            let _ = resumed.await;
        }
        let fault = {
            let mut faults = self.faults.lock().unwrap();
            let index = faults.iter().position(|(pattern, _)| touches(pattern));
            index.map(|index| faults.remove(index).1)
        };
        let _clock = hold_paused_clock();
        match fault {
            None => self.sled.commit(writes).await,
            Some(Fault::Full) => Err(StoreError::Unavailable("no space left on device".into())),
            Some(Fault::PanicBefore) => panic!("scripted panic"),
            Some(Fault::PanicAfter) => {
                self.sled.commit(writes).await.unwrap();
                panic!("scripted panic")
            }
        }
    }
}

/// Keeps a paused clock from jumping ahead until the result is dropped. tokio takes a wait for sled's writer thread
/// for idleness, unless a blocking task is running.
fn hold_paused_clock() -> oneshot::Sender<()> {
    let (hold, released) = oneshot::channel();
    tokio::task::spawn_blocking(|| released.blocking_recv());
    hold
}

#[derive(Default)]
pub struct FaultyLedgers(AtomicUsize);

impl FaultyLedgers {
    pub fn panic_after_appending(&self, times: usize) {
        self.0.store(times, Ordering::SeqCst);
    }
}

impl Ledgers for FaultyLedgers {
    fn stamp(&self, at: &LedgerPath) -> Result<Option<LedgerStamp>, Error> {
        LedgerFiles.stamp(at)
    }

    fn read(&self, at: &LedgerPath) -> Result<Vec<u8>, Error> {
        LedgerFiles.read(at)
    }

    fn append(
        &self,
        at: &LedgerPath,
        line: &str,
    ) -> Result<(Option<LedgerStamp>, Option<LedgerStamp>), Error> {
        let stamps = LedgerFiles.append(at, line);
        let is_due =
            self.0.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |left| left.checked_sub(1)).is_ok();
        assert!(!is_due, "scripted panic");
        stamps
    }

    fn replace(&self, at: &LedgerPath, contents: &[u8], stamp: Option<LedgerStamp>) -> Result<bool, Error> {
        LedgerFiles.replace(at, contents, stamp)
    }
}
