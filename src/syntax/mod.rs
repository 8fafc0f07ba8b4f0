//! From bytes to a validated syntax tree.

pub mod tree;
