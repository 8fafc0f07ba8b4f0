//! Decodes the text between a string's quotes.

use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::{Result, refuse};

#[derive(Clone, Copy)]
pub struct Escapes {
    pub is_raw: bool,
    pub is_bytes: bool,
    /// Whether `{{` and `}}` each stand for one brace.
    pub doubles_braces: bool,
}

impl Escapes {
    /// Appends the value of `text`, in the form of [`Text`](crate::syntax::tree::Text) unless it is bytes.
    /// Errors point at `literal`, as CPython's do.
    pub fn decode(self, mut text: &str, literal: Span, value: &mut Vec<u8>) -> Result<()> {
        if self.is_bytes && !text.is_ascii() {
            return refuse(literal, "a bytes literal can hold only ASCII characters");
        }
        let is_special =
            |b| if b == b'\\' { !self.is_raw } else { self.doubles_braces && (b == b'{' || b == b'}') };
        while let Some(at) = text.bytes().position(is_special) {
            value.extend_from_slice(&text.as_bytes()[..at]);
            let (special, rest) = (text.as_bytes()[at], &text[at + 1..]);
            text = if special == b'\\' {
                let error = |message| {
                    Diagnostic::error(literal, message)
                        .help("write `\\\\` for a backslash, or use a raw string: `r\"...\"`")
                };
                self.escape(rest, value).map_err(error)?
            } else {
                value.push(special);
                rest.strip_prefix(special as char).unwrap_or(rest)
            };
        }
        value.extend_from_slice(text.as_bytes());
        Ok(())
    }

    /// Decodes what follows a backslash, and returns the text after the escape.
    fn escape<'t>(self, text: &'t str, value: &mut Vec<u8>) -> std::result::Result<&'t str, String> {
        let hex = |count: usize| {
            let digits = text.get(1..=count).filter(|digits| digits.bytes().all(|b| b.is_ascii_hexdigit()));
            let code = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok());
            code.map(|code| (code, count + 1))
                .ok_or_else(|| format!("`\\{}` must be followed by {count} hexadecimal digits", &text[..1]))
        };
        let (code, length) = match text.bytes().next() {
            Some(b'\n') => return Ok(&text[1..]),
            Some(same @ (b'\\' | b'\'' | b'"')) => (same.into(), 1),
            Some(b'a') => (7, 1),
            Some(b'b') => (8, 1),
            Some(b't') => (9, 1),
            Some(b'n') => (10, 1),
            Some(b'v') => (11, 1),
            Some(b'f') => (12, 1),
            Some(b'r') => (13, 1),
            Some(b'0'..=b'7') => {
                let digits = text.chars().take(3).map_while(|digit| digit.to_digit(8));
                digits.fold((0, 0), |(code, length), digit| (code * 8 + digit, length + 1))
            }
            Some(b'x') => hex(2)?,
            Some(b'u') if !self.is_bytes => hex(4)?,
            Some(b'U') if !self.is_bytes => hex(8)?,
            Some(b'N') if !self.is_bytes => {
                let braced = text.strip_prefix("N{").and_then(|rest| rest.split_once('}'));
                let (name, _) = braced.ok_or("`\\N` must be followed by a character's name in braces")?;
                let character =
                    named(name).ok_or_else(|| format!("no Unicode character is named `{name}`"))?;
                (character.into(), name.len() + 3)
            }
            _ => (b'\\'.into(), 0),
        };
        match char::from_u32(code) {
            _ if self.is_bytes => value.push(code as u8),
            Some(character) => value.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
            None if code <= 0xdfff => {
                value.extend([0xed, 0x80 | (code >> 6 & 0x3f) as u8, 0x80 | (code & 0x3f) as u8])
            }
            None => return Err(format!("`\\{}` is beyond the last Unicode character", &text[..length])),
        }
        Ok(&text[length..])
    }
}

/// Python ignores case in a name or an alias, but the lookup also ignores spaces and hyphens.
fn named(name: &str) -> Option<char> {
    let character = unicode_names2::character(name).filter(|_| name.trim() == name && !name.contains('_'))?;
    let official = unicode_names2::name(character).map(|name| name.to_string()).unwrap_or_default();
    let letters = |name: &str| name.replace([' ', '-'], "").to_ascii_uppercase();
    (official.eq_ignore_ascii_case(name) || letters(&official) != letters(name)).then_some(character)
}
