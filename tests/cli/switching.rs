//! Importing the predecessors' data.
