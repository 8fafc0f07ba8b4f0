//! Numeric literals: where they end, and what they are worth.

use num_bigint::BigInt;

use super::tree::Literal;
use super::{Result, limits};
use crate::diagnostic::Diagnostic;
use crate::source::Span;

/// Python lets these touch a number, as in `1if x else 2`.
const TOUCHING_KEYWORDS: [&[u8]; 8] = [b"and", b"else", b"for", b"if", b"in", b"is", b"not", b"or"];

fn radix(literal: &[u8]) -> (u32, &'static str) {
    match literal {
        [b'0', b'x' | b'X', ..] => (16, "hexadecimal"),
        [b'0', b'o' | b'O', ..] => (8, "octal"),
        [b'0', b'b' | b'B', ..] => (2, "binary"),
        _ => (10, "decimal"),
    }
}

/// Checks the spelling of the number at `start`, and returns where it ends.
pub fn scan(bytes: &[u8], start: usize) -> Result<usize> {
    let literal = &bytes[start..];
    let (radix, base) = radix(literal);
    let end = if radix == 10 { decimal_end(literal) } else { digits_end(literal, 2, radix) };
    let tail = literal[end..].iter().take_while(|b| b.is_ascii_alphanumeric() || **b == b'_').count();
    let span = Span::new(start, start + end + tail);
    if (radix != 10 && end == 2) || (tail > 0 && !TOUCHING_KEYWORDS.contains(&&literal[end..end + tail])) {
        let error = Diagnostic::error(span, format!("invalid {base} number"));
        return Err(match &literal[end..end + tail] {
            b"L" | b"l" => error.help("Python 3 has no `L` suffix: every `int` is unbounded"),
            _ => error,
        });
    }
    let is_integer = literal[..end].iter().all(|byte| byte.is_ascii_digit() || *byte == b'_');
    if is_integer && literal[0] == b'0' && literal[..end].iter().any(|byte| !b"0_".contains(byte)) {
        return Err(Diagnostic::error(span, "a decimal integer cannot have leading zeros")
            .help("remove them, or use the prefix `0o` for an octal number"));
    }
    Ok(start + end)
}

/// Skips digits, each of which may follow one underscore.
fn digits_end(literal: &[u8], mut at: usize, radix: u32) -> usize {
    loop {
        match literal[at..] {
            [digit, ..] if (digit as char).is_digit(radix) => at += 1,
            [b'_', digit, ..] if (digit as char).is_digit(radix) => at += 2,
            _ => return at,
        }
    }
}

fn decimal_end(literal: &[u8]) -> usize {
    let mut at = digits_end(literal, 0, 10);
    at = match literal[at..] {
        [b'.', b'0'..=b'9', ..] => digits_end(literal, at + 1, 10),
        [b'.', ..] => at + 1,
        _ => at,
    };
    if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] = literal[at..] {
        at = digits_end(literal, at + 2, 10);
    }
    at + usize::from(matches!(literal.get(at), Some(b'j' | b'J')))
}

/// The value of a number that [`scan`] accepted.
pub fn value(literal: &str, span: Span) -> Result<Literal> {
    let literal = literal.replace('_', "");
    let float = |text: &str| text.parse().expect("the spelling was checked");
    let (radix, _) = radix(literal.as_bytes());
    let digits = if radix != 10 {
        &literal[2..]
    } else if let Some(imaginary) = literal.strip_suffix(['j', 'J']) {
        return Ok(Literal::Imaginary(float(imaginary)));
    } else if literal.contains(['.', 'e', 'E']) {
        return Ok(Literal::Float(float(&literal)));
    } else if literal.starts_with('0') {
        "0"
    } else if literal.len() > limits::DECIMAL_DIGITS {
        let error = limits::exceeded(span, "digits in a decimal integer", limits::DECIMAL_DIGITS);
        return Err(error.help("write it in hexadecimal, which has no limit"));
    } else {
        &literal
    };
    Ok(Literal::Int(BigInt::parse_bytes(digits.as_bytes(), radix).expect("the spelling was checked")))
}
