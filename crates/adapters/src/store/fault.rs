//! What can go wrong inside the store, by what has to be done about it.

use std::io::{self, ErrorKind};

use laneway_core::StoreError;

#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    /// The system refused a read or a write, which may work later.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// sled's files are damaged, and have to be made anew.
    #[error("{0}")]
    Corrupt(String),
    /// A fault that callers hear of as it is, such as one damaged record.
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<sled::Error> for Fault {
    fn from(error: sled::Error) -> Self {
        match error {
            sled::Error::Io(error) if error.kind() != ErrorKind::UnexpectedEof => Self::Io(error),
            _ => Self::Corrupt("sled cannot read its own files".into()),
        }
    }
}

impl From<Fault> for StoreError {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Io(error) if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => {
                Self::Unavailable(format!("{error}. Free some disk space"))
            }
            Fault::Store(error) => error,
            other => Self::Unavailable(other.to_string()),
        }
    }
}
