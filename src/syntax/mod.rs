//! From bytes to a validated syntax tree.

mod builder;
mod codec;
mod decode;
mod definitions;
mod displays;
mod escapes;
mod expressions;
mod first_error;
mod grammar;
mod layout;
mod limits;
mod numbers;
mod patterns;
mod repr;
mod statements;
mod strings;
mod targets;
mod tokens;
pub mod tree;
mod unparse;
mod validate;
mod wording;

pub use decode::decode;
pub use unparse::unparse;

use crate::diagnostic::Diagnostic;
use crate::source::Source;

type Result<T> = std::result::Result<T, Diagnostic>;

/// Parses a module, or reports the first thing in it that no supported Python accepts.
pub fn parse(source: &Source) -> Result<tree::Module> {
    let (outline, fault) = layout::outline(source);
    if let Some(fault) = fault {
        return Err(first_error::after_fault(source, &outline, fault));
    }
    let statements = grammar::parse(&outline).map_err(|failure| first_error::after_failure(source, &outline, failure))?;
    let module = builder::build(&source.text, &outline, statements)?;
    validate::validate(&module)?;
    Ok(module)
}
