//! Threads that the predecessors began.
