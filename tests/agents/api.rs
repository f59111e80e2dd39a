//! API lanes.
