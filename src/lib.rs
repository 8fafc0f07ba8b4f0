//! ophid turns Python modules into portable C. The command line is the whole public interface.

mod diagnostic;
mod source;
mod syntax;
