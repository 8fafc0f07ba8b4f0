//! Splits one line of the outline into tokens, for wording an error. Parsing does not use them.

use crate::source::Span;
use crate::syntax::grammar::is_keyword;
use crate::syntax::numbers;

const LONG_OPERATORS: [&str; 24] = [
    "...", "**=", "//=", "<<=", ">>=", "**", "//", "<<", ">>", "<=", ">=", "==", "!=", ":=", "->", "+=",
    "-=", "*=", "/=", "%=", "&=", "|=", "^=", "@=",
];

/// A formatted string is several tokens: its pieces of text, and the tokens of its fields.
#[derive(Clone, Copy)]
pub struct Token<'a> {
    /// As the outline has it; empty at the end of the file.
    pub text: &'a str,
    pub span: Span,
}

impl Token<'_> {
    pub fn opens(&self) -> bool {
        matches!(self.text, "(" | "[" | "{")
    }

    pub fn closes(&self) -> bool {
        matches!(self.text, ")" | "]" | "}")
    }

    pub fn closer(&self) -> char {
        match self.text {
            "(" => ')',
            "[" => ']',
            _ => '}',
        }
    }

    pub fn is_keyword(&self) -> bool {
        is_keyword(self.text)
    }

    pub fn is_string(&self) -> bool {
        self.text.ends_with('"')
    }

    pub fn is_name(&self) -> bool {
        self.text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && !self.text.contains('"')
            && !self.is_keyword()
    }

    pub fn is_string_prefix(&self) -> bool {
        is_string_prefix(self.text)
    }

    fn is_atom(&self) -> bool {
        let is_word =
            self.text.bytes().any(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'"');
        matches!(self.text, "None" | "True" | "False" | "...") || (is_word && !self.is_keyword())
    }

    pub fn starts_operand(&self) -> bool {
        self.is_atom() || matches!(self.text, "{" | "~" | "lambda" | "await")
    }

    pub fn ends_operand(&self) -> bool {
        self.is_atom() || self.closes()
    }
}

/// The tokens of a logical line that start before `end`.
pub fn logical_line(outline: &str, end: usize) -> Vec<Token<'_>> {
    from_line_start(outline, end).take_while(|token| (token.span.start as usize) < end).collect()
}

/// The token that holds or follows `offset`.
pub fn token_at(outline: &str, offset: usize) -> Token<'_> {
    let mut tokens = from_line_start(outline, offset);
    tokens
        .find(|token| token.span.end as usize > offset || token.text.is_empty())
        .expect("tokens never run out")
}

fn from_line_start(outline: &str, offset: usize) -> impl Iterator<Item = Token<'_>> {
    let mut at = outline[..offset].rfind('\n').map_or(0, |newline| newline + 1);
    std::iter::repeat_with(move || {
        let rest = outline[at..].trim_start_matches([' ', '\t']);
        let (start, length) = (outline.len() - rest.len(), token_length(rest));
        at = start + length;
        Token { text: &rest[..length], span: Span::new(start, at) }
    })
}

fn is_string_prefix(word: &str) -> bool {
    word.len() <= 2 && word.bytes().all(|letter| b"rubftRUBFT".contains(&letter))
}

fn token_length(text: &str) -> usize {
    let word = text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
    match text.as_bytes() {
        [] => 0,
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            numbers::scan(text.as_bytes(), 0).unwrap_or(word.max(1))
        }
        _ if is_string_prefix(&text[..word]) && text[word..].starts_with('"') => {
            let rest = text[word + 1..].trim_start_matches('_');
            text.len() - rest.strip_prefix('"').unwrap_or(rest).len()
        }
        _ if word > 0 => word,
        _ => LONG_OPERATORS
            .iter()
            .find(|operator| text.starts_with(**operator))
            .map_or(1, |operator| operator.len()),
    }
}
