//! From bytes to a validated syntax tree.

mod builder;
mod decode;
mod definitions;
mod displays;
mod escapes;
mod expressions;
mod grammar;
mod layout;
mod limits;
mod numbers;
mod patterns;
mod repr;
mod statements;
mod strings;
mod targets;
pub mod tree;
mod unparse;

pub use decode::decode;
pub use unparse::unparse;

use crate::diagnostic::Diagnostic;
use crate::source::{Source, Span};

type Result<T> = std::result::Result<T, Diagnostic>;

/// Parses a module, or reports the first thing in it that no supported Python accepts.
pub fn parse(source: &Source) -> Result<tree::Module> {
    let outline = layout::outline(source)?;
    let statements = grammar::parse(&outline).map_err(|error| {
        let at = match error.location {
            pest::error::InputLocation::Pos(at) | pest::error::InputLocation::Span((at, _)) => at,
        };
        let at = source.text.floor_char_boundary(at);
        Diagnostic::error(Span::new(at, at), "invalid syntax")
    })?;
    builder::build(source, &outline, statements)
}
