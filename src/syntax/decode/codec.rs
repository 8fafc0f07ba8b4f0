//! Python's names for encodings, mapped onto `encoding_rs`.
//!
//! That crate follows the web, where Latin-1 means windows-1252 and some tables differ from
//! Python's. An encoding is listed here only if it gives Python's characters.

use encoding_rs::{DecoderResult, Encoding};

const SAME_ON_THE_WEB: &str = "latin2 latin3 latin4 latin6 iso88592 iso88593 iso88594 iso88595 iso88596 \
    iso88597 iso88598 iso885910 iso885913 iso885914 iso885915 cp866 cp1250 cp1251 cp1252 cp1253 cp1254 \
    cp1255 cp1256 cp1257 cp1258 gbk";

/// Characters of the web's table, each with the one that Python has in its place.
type Corrections = &'static [(char, &'static str)];

const NONE: Corrections = &[];
const GB2312: Corrections = &[('\u{b7}', "\u{30fb}"), ('\u{2014}', "\u{2015}")];
const JIS: Corrections = &[
    ('\u{ff5e}', "\u{301c}"),
    ('\u{2225}', "\u{2016}"),
    ('\u{ff0d}', "\u{2212}"),
    ('\u{ffe0}', "\u{a2}"),
    ('\u{ffe1}', "\u{a3}"),
    ('\u{ffe2}', "\u{ac}"),
];

pub enum Codec {
    Utf8,
    Ascii,
    Latin1,
    Web(&'static Encoding, Corrections),
}

impl Codec {
    pub fn named(name: &str) -> Option<Codec> {
        let name = name.to_ascii_lowercase().replace('_', "-");
        let is_any = |families: &[&str]| {
            let suffixes = families.iter().filter_map(|family| name.strip_prefix(family));
            suffixes.into_iter().any(|suffix| suffix.is_empty() || suffix.starts_with('-'))
        };
        if is_any(&["utf-8"]) {
            return Some(Codec::Utf8);
        }
        if is_any(&["latin-1", "iso-8859-1", "iso-latin-1"]) {
            return Some(Codec::Latin1);
        }
        let name = name.replace('-', "").replace("windows", "cp");
        let (label, corrections) = match name.as_str() {
            "utf8" | "u8" | "utf" | "cp65001" => return Some(Codec::Utf8),
            "ascii" | "usascii" | "646" => return Some(Codec::Ascii),
            "latin1" | "latin" | "l1" | "iso88591" | "8859" | "cp819" => return Some(Codec::Latin1),
            same if SAME_ON_THE_WEB.split(' ').any(|known| known == same) => (same, NONE),
            "iso885916" => ("iso-8859-16", NONE),
            "latin9" => ("iso-8859-15", NONE),
            "cp874" => ("windows-874", NONE),
            "koi8r" => ("koi8-r", NONE),
            "macroman" => ("macintosh", NONE),
            "cp936" => ("gbk", NONE),
            "gb2312" => ("gbk", GB2312),
            "cp932" => ("shift_jis", NONE),
            "shiftjis" | "sjis" => ("shift_jis", JIS),
            "eucjp" => ("euc-jp", JIS),
            "cp949" | "euckr" => ("euc-kr", NONE),
            _ => return None,
        };
        Some(Codec::Web(Encoding::for_label(label.as_bytes())?, corrections))
    }

    /// On failure, gives the text before the first bad byte, and the bytes from there on.
    pub fn decode(self, bytes: &[u8]) -> Result<String, (String, &[u8])> {
        let (encoding, corrections) = match self {
            Codec::Latin1 => return Ok(encoding_rs::mem::decode_latin1(bytes).into_owned()),
            Codec::Ascii if !bytes.is_ascii() => {
                let (good, rest) = bytes.split_at(Encoding::ascii_valid_up_to(bytes));
                return Err((String::from_utf8_lossy(good).into_owned(), rest));
            }
            Codec::Ascii | Codec::Utf8 => (encoding_rs::UTF_8, NONE),
            Codec::Web(encoding, corrections) => (encoding, corrections),
        };
        let mut decoder = encoding.new_decoder_without_bom_handling();
        let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
        let mut text = String::with_capacity(room.expect("the file's size is limited"));
        match decoder.decode_to_string_without_replacement(bytes, &mut text, true) {
            (DecoderResult::Malformed(bad, after), read) => {
                Err((text, &bytes[read - usize::from(bad + after)..]))
            }
            _ => Ok(corrections.iter().fold(text, |text, &(web, python)| text.replace(web, python))),
        }
    }
}
