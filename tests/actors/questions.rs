//! Workers that ask.
