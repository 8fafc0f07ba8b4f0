//! Chooses the error to report for a file that does not parse.
//!
//! CPython reads a file once, and stops at the first thing wrong. Here the layout pass, the grammar and the tree
//! builder each have a turn, so an error that one meets may lie after one that the next would have met.

mod tokens;
mod wording;

use crate::diagnostic::Diagnostic;
use crate::source::{Source, Span};
use crate::syntax::grammar::{self, Failure};
use crate::syntax::layout::Fault;
use crate::syntax::{builder, limits};

pub fn of_grammar(source: &Source, outline: &str, failure: Failure) -> Diagnostic {
    match failure {
        Failure::Stuck(offset) => refusal_before(source, outline, offset)
            .unwrap_or_else(|| wording::explain(&source.text, outline, offset)),
        Failure::TooDeep(offset) => {
            let offset = source.text.floor_char_boundary(offset);
            limits::exceeded(Span::new(offset, offset), "nested expressions", limits::OPERAND_DEPTH)
        }
    }
}

/// The outline ends at the fault.
pub fn of_layout(source: &Source, outline: &str, fault: Fault) -> Diagnostic {
    let stop = match grammar::parse(outline) {
        Err(Failure::Stuck(offset)) if offset < outline.trim_end_matches([' ', '\t']).len() => Some(offset),
        _ => None,
    };
    if let Some(refusal) = refusal_before(source, outline, stop.unwrap_or(outline.len())) {
        return if fault.wins { fault.error } else { refusal };
    }
    let Some(offset) = stop.filter(|&offset| !fault.wins || wording::is_unexpected_indent(outline, offset))
    else {
        return fault.error;
    };
    let error = wording::explain(&source.text, outline, offset);
    let [stop, blamed, faulty] = [offset as u32, error.span.start, fault.error.span.start];
    if stop < faulty && source.line(stop.min(blamed)) < source.line(faulty) { error } else { fault.error }
}

/// What the tree builder refuses in the logical lines that end before `offset`, each taken by itself.
fn refusal_before(source: &Source, outline: &str, offset: usize) -> Option<Diagnostic> {
    let mut end = 0;
    outline[..offset].split_inclusive('\n').filter(|line| line.ends_with('\n')).find_map(|line| {
        end += line.len();
        let start = end - line.trim_ascii_start().len();
        let line = line.trim_ascii();
        let whole = format!("{line}{}\n", if line.ends_with(':') { "pass" } else { "" });
        let parts = grammar::parse_lone_line(&whole)?;
        Some(builder::check_lone_line(&source.text[start..], &whole, parts).err()?.shifted(start))
    })
}
