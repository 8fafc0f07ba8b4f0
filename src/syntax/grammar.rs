//! The parser that pest generates from `grammar/python.pest`.

use std::sync::Mutex;

use pest::Parser;
use pest::error::{ErrorVariant, InputLocation};

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/python.pest"]
struct Python;

pub type Pair<'a> = pest::iterators::Pair<'a, Rule>;
pub type Pairs<'a> = pest::iterators::Pairs<'a, Rule>;

pub enum Failure {
    /// No rule could get past this offset.
    Stuck(usize),
    /// The parser ran out of stack at about this offset.
    TooDeep(usize),
}

/// The top-level statements of a module's outline.
pub fn parse(outline: &str) -> Result<Pairs<'_>, Failure> {
    let error = match Python::parse(Rule::module, outline) {
        Ok(statements) => return Ok(statements),
        Err(error) => error,
    };
    let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = error.location;
    match error.variant {
        ErrorVariant::CustomError { .. } => Err(Failure::TooDeep(offset)),
        ErrorVariant::ParsingError { .. } => Err(Failure::Stuck(furthest_offset(outline).unwrap_or(offset))),
    }
}

/// The parts of one logical line, without its indentation, if it has a meaning by itself.
pub fn parse_lone_line(line: &str) -> Option<Pairs<'_>> {
    Python::parse(Rule::lone_line, line).ok()
}

/// Parses again with pest's detailed tracking, which is exact but slow, and is set process-wide.
fn furthest_offset(outline: &str) -> Option<usize> {
    static TRACKING: Mutex<()> = Mutex::new(());
    let _only_user = TRACKING.lock();
    pest::set_error_detail(true);
    let result = Python::parse(Rule::module, outline);
    pest::set_error_detail(false);
    Some(result.err()?.parse_attempts()?.max_position)
}

pub fn is_keyword(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_alphabetic())
        && Python::parse(Rule::keyword, &format!("{word} ")).is_ok()
}

/// The children of a pair, taken in the order of its rule.
pub struct Children<'a>(std::iter::Peekable<Pairs<'a>>);

impl<'a> Children<'a> {
    pub fn of(pair: Pair<'a>) -> Self {
        Children(pair.into_inner().peekable())
    }

    /// The next child, where the rule always has one.
    pub fn required(&mut self) -> Pair<'a> {
        self.0.next().expect("the grammar requires a child here")
    }

    pub fn optional(&mut self, rule: Rule) -> Option<Pair<'a>> {
        self.0.next_if(|pair| pair.as_rule() == rule)
    }

    pub fn skip_if(&mut self, rule: Rule) -> bool {
        self.optional(rule).is_some()
    }

    pub fn peek(&mut self) -> Option<&Pair<'a>> {
        self.0.peek()
    }

    pub fn peek_rule(&mut self) -> Option<Rule> {
        self.peek().map(Pair::as_rule)
    }
}

impl<'a> Iterator for Children<'a> {
    type Item = Pair<'a>;

    fn next(&mut self) -> Option<Pair<'a>> {
        self.0.next()
    }
}

pub fn first_child(pair: Pair<'_>) -> Pair<'_> {
    Children::of(pair).required()
}
