//! One driver for each protocol.
