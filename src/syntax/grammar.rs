//! The parser that pest generates from `grammar/python.pest`.

use pest::Parser;

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/python.pest"]
struct Python;

pub type Pair<'a> = pest::iterators::Pair<'a, Rule>;
pub type Pairs<'a> = pest::iterators::Pairs<'a, Rule>;

/// The top-level statements of a module's outline.
pub fn parse(outline: &str) -> Result<Pairs<'_>, Box<pest::error::Error<Rule>>> {
    Python::parse(Rule::module, outline).map_err(Box::new)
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
