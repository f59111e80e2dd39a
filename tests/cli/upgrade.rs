//! A newer binary beside an older daemon.
