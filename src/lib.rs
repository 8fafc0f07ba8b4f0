//! ophid turns Python modules into portable C. The command line is the whole public interface.

mod diagnostic;
mod emit;
mod ir;
mod lower;
mod passes;
mod primitives;
mod source;
mod syntax;
mod translate;
mod cli;
mod driver;

pub use cli::main;
