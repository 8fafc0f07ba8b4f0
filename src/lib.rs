//! ophid turns Python modules into portable C. The command line is the whole public interface.

mod cli;
mod diagnostic;
mod driver;
mod emit;
mod explain;
mod ir;
mod kernels;
mod lower;
mod passes;
mod primitives;
mod scope;
mod source;
mod specialize;
mod syntax;
mod translate;

pub use cli::main;
#[cfg(fuzzing)]
pub use translate::{Options, Unit, translate};
