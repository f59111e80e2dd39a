//! What can go wrong inside the store, by what has to be done about it.

use std::io::{self, ErrorKind};

use laneway_core::StoreError;

#[derive(Debug, thiserror::Error)]
pub(super) enum DbError {
    /// The system refused a read or a write, which may work later.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// sled's files are damaged, and have to be made anew.
    #[error("{0}")]
    Corrupt(String),
    /// An error that callers hear of as it is, such as one damaged record.
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<sled::Error> for DbError {
    fn from(error: sled::Error) -> Self {
        match error {
            sled::Error::Io(error) if error.kind() != ErrorKind::UnexpectedEof => Self::Io(error),
            _ => Self::Corrupt("sled cannot read its own files".into()),
        }
    }
}

impl From<DbError> for StoreError {
    fn from(error: DbError) -> Self {
        match error {
            DbError::Io(error)
                if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) =>
            {
                Self::Unavailable(format!("{error}. Free some disk space"))
            }
            DbError::Store(error) => error,
            other => Self::Unavailable(other.to_string()),
        }
    }
}
