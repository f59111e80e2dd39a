//! What can go wrong inside the store, by what has to be done about it.

use std::io::{self, ErrorKind};

use laneway_core::StoreError;

#[derive(Debug)]
pub(super) enum Fault {
    /// The system refused a read or a write, which may work later.
    Io(io::Error),
    /// sled's files are damaged, and have to be made anew.
    Corrupt(String),
    /// A fault that callers hear of as it is, such as one damaged record.
    Store(StoreError),
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<StoreError> for Fault {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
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
            Fault::Io(error) => Self::Unavailable(error.to_string()),
            Fault::Corrupt(cause) => Self::Unavailable(cause),
            Fault::Store(error) => error,
        }
    }
}
