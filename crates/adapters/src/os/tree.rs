//! Starting and ending whole process trees.
