//! Spells literals as Python's `repr` does.

use crate::syntax::tree::Literal;

pub fn literal(literal: &Literal) -> String {
    match literal {
        Literal::None => "None".into(),
        Literal::Ellipsis => "...".into(),
        Literal::Bool(true) => "True".into(),
        Literal::Bool(false) => "False".into(),
        Literal::Int(value) => value.to_string(),
        Literal::Float(value) => float(*value),
        Literal::Imaginary(value) => format!("{}j", float(*value).trim_end_matches(".0")),
        Literal::Str(text) => string(&text.0),
        Literal::Bytes(bytes) => {
            let printable = |character: char| (' '..='~').contains(&character);
            format!("b{}", quoted(bytes, bytes.iter().map(|&byte| byte.into()), printable))
        }
    }
}

/// `text` is in the form of [`Text`](crate::syntax::tree::Text).
pub fn string(text: &[u8]) -> String {
    quoted(text, code_points(text), is_printable)
}

/// Rust picks the same digits as Python, and turns to exponents at the same sizes.
fn float(value: f64) -> String {
    let text = if value.is_infinite() { "1e309".into() } else { format!("{value:?}") };
    match text.split_once('e').filter(|_| value.is_finite()) {
        Some((digits, exponent)) => format!("{digits}e{:+03}", exponent.parse::<i32>().expect("an exponent")),
        None => text,
    }
}

fn quoted(bytes: &[u8], codes: impl Iterator<Item = u32>, printable: impl Fn(char) -> bool) -> String {
    let quote = if bytes.contains(&b'\'') && !bytes.contains(&b'"') { '"' } else { '\'' };
    let mut text = String::from(quote);
    for code in codes {
        match char::from_u32(code) {
            Some(character) if character == quote => text.extend(['\\', quote]),
            Some(character @ ('\\' | '\t' | '\n' | '\r')) => text.extend(character.escape_default()),
            Some(character) if printable(character) => text.push(character),
            _ if code <= 0xff => text += &format!("\\x{code:02x}"),
            _ if code <= 0xffff => text += &format!("\\u{code:04x}"),
            _ => text += &format!("\\U{code:08x}"),
        }
    }
    text.push(quote);
    text
}

fn code_points(text: &[u8]) -> impl Iterator<Item = u32> {
    text.chunk_by(|_, next| next & 0xc0 == 0x80).map(|bytes| {
        let first = u32::from(bytes[0]) & (0x7f >> bytes[0].leading_ones());
        bytes[1..].iter().fold(first, |code, byte| code << 6 | u32::from(byte & 0x3f))
    })
}

/// Rust escapes the same categories as Python, and combining marks too if they come first.
fn is_printable(character: char) -> bool {
    matches!(character, '\'' | '"') || String::from_iter([' ', character]).escape_debug().count() == 2
}
