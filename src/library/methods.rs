//! The methods of builtin classes. For hints, any mapping counts as a `dict`, a frozen set as a `set`, and any other
//! container as a `list`.

use super::Container::{Iterable, List, Record, Tuple};
use super::Gives::{self, Argument, Either, Item, Of};
use super::Rule::Primitive;
use super::Takes::{Any, Char, Class, Index};
use super::{Row, Rule, Takes, hint, row};
use crate::ir::Type::{Flag, Int, Object};
use crate::ir::exits::{Exact, View};
use crate::ir::primitives::fast as p;

const STR: Takes = Class(Exact::Str);
const LIST: Takes = Class(Exact::List);
const DICT: Takes = Class(Exact::Dict);
const SET: Takes = Class(Exact::Set);
const DEQUE: Takes = Class(Exact::Deque);
const RECEIVER: Gives = Argument(0);
const ITEM: Gives = Item(&RECEIVER);
const ENTRY: Gives = Of(Record, &[ITEM, Gives::Value]);

/// A method of `str` that makes another, with a function of `fast/text_methods.c`.
macro_rules! makes_text {
    ($name:literal, $function:literal $(, $more:ident)*) => {
        row(concat!("str.", $name), &[STR $(, $more)*], Gives::Str,
            Primitive(&p::guard($function, &[Object $(, makes_text!(@type $more))*]).returning(Object).writes()))
    };
    (@type $more:ident) => { Object };
}

/// A test of all the characters of a `str`.
macro_rules! tests_text {
    ($name:literal) => {
        row(
            concat!("str.", $name),
            &[STR],
            Gives::Bool,
            Primitive(&p::guard(concat!("all_", $name), &[Object]).returning(Flag)),
        )
    };
}

#[rustfmt::skip]
pub static ROWS: &[Row] = &[
    row("list.append", &[LIST, Any], Gives::Unknown, Rule::Append),
    row("list.pop", &[LIST], ITEM, Primitive(&p::LIST_POP)),
    row("bytearray.append", &[Class(Exact::ByteArray), Index], Gives::Unknown, Primitive(&p::BYTEARRAY_APPEND)),
    row("deque.append", &[DEQUE, Any], Gives::Unknown, Rule::AppendAt("OPH_RIGHT_END")),
    row("deque.appendleft", &[DEQUE, Any], Gives::Unknown, Rule::AppendAt("OPH_LEFT_END")),
    row("deque.pop", &[DEQUE], ITEM, Primitive(&p::DEQUE_POP)),
    row("deque.popleft", &[DEQUE], ITEM, Primitive(&p::DEQUE_POP_LEFT)),
    hint("list.pop list.popleft set.pop bytearray.pop", ITEM),
    hint("list.copy dict.copy set.copy set.union set.intersection set.difference", RECEIVER),
    hint("list.index list.count", Gives::Int),

    row("set.add", &[SET, Any], Gives::Unknown, Primitive(&p::SET_INSERT)),

    row("dict.get", &[DICT, Any], Either(&Gives::Value, &Gives::None), Rule::DictGet),
    row("dict.get", &[DICT, Any, Any], Either(&Gives::Value, &Argument(2)), Rule::DictGet),
    row("dict.keys", &[DICT], Of(Iterable, &[ITEM]), Rule::View(View::Keys)),
    row("dict.values", &[DICT], Of(Iterable, &[Gives::Value]), Rule::View(View::Values)),
    row("dict.items", &[DICT], Of(Iterable, &[ENTRY]), Rule::View(View::Items)),
    hint("dict.setdefault dict.pop", Either(&Gives::Value, &Argument(2))),
    hint("dict.most_common", Of(List, &[ENTRY])),

    row("str.startswith", &[STR, Any], Gives::Bool, Primitive(&p::STARTS_WITH)),
    row("str.endswith", &[STR, Any], Gives::Bool, Primitive(&p::ENDS_WITH)),
    row("str.find", &[STR, STR], Gives::Int, Primitive(&p::guard("find_in_text", &[Object, Object]).returning(Int))),
    row("str.find", &[STR, STR, Index], Gives::Int, Primitive(&p::guard("find_in_text_from", &[Object, Object, Int]).returning(Int))),
    row("str.startswith", &[STR, STR, Index], Gives::Bool, Primitive(&p::pure("starts_with_at", &[Object, Object, Int]).returning(Flag))),
    row("str.isdigit", &[Char], Gives::Bool, Primitive(&p::CHAR_IS_DIGIT)),
    row("str.isalpha", &[Char], Gives::Bool, Primitive(&p::CHAR_IS_ALPHA)),
    row("str.isalnum", &[Char], Gives::Bool, Primitive(&p::CHAR_IS_ALNUM)),
    row("str.isspace", &[Char], Gives::Bool, Primitive(&p::CHAR_IS_SPACE)),
    row("str.isupper", &[Char], Gives::Bool, Primitive(&p::CHAR_IS_UPPER)),
    row("str.islower", &[Char], Gives::Bool, Primitive(&p::CHAR_IS_LOWER)),
    tests_text!("isdigit"), tests_text!("isalpha"), tests_text!("isalnum"),
    tests_text!("isspace"), tests_text!("isupper"), tests_text!("islower"),
    row("str.count", &[STR, STR], Gives::Int, Primitive(&p::guard("count_in_text", &[Object, Object]).returning(Int))),
    row("str.rfind", &[STR, STR], Gives::Int, Primitive(&p::guard("find_last_in_text", &[Object, Object]).returning(Int))),
    makes_text!("lower", "text_lower"), makes_text!("upper", "text_upper"), makes_text!("replace", "text_replace", STR, STR),
    makes_text!("strip", "text_strip"), makes_text!("strip", "text_strip_with", STR),
    makes_text!("lstrip", "text_lstrip"), makes_text!("lstrip", "text_lstrip_with", STR),
    makes_text!("rstrip", "text_rstrip"), makes_text!("rstrip", "text_rstrip_with", STR),
    makes_text!("removeprefix", "text_removeprefix_with", STR), makes_text!("removesuffix", "text_removesuffix_with", STR),
    hint("str.startswith str.endswith str.isascii str.isdecimal str.isidentifier str.isnumeric str.isprintable str.istitle \
          bytes.startswith bytes.endswith bytes.isdigit bytes.isalpha bytes.isalnum bytes.isspace bytes.isupper \
          bytes.islower bytes.isascii bytes.istitle", Gives::Bool),
    hint("str.index str.rindex str.count str.find str.rfind bytes.index bytes.rindex bytes.count bytes.find bytes.rfind", Gives::Int),
    hint("str.split str.rsplit str.splitlines bytes.split bytes.rsplit bytes.splitlines", Of(List, &[RECEIVER])),
    hint("str.partition str.rpartition bytes.partition bytes.rpartition", Of(Tuple, &[RECEIVER])),
    hint("str.encode int.to_bytes", Gives::Bytes),
    hint("bytes.decode bytes.hex bytearray.decode bytearray.hex", Gives::Str),
    hint("str.maketrans", Gives::Unknown),
    hint("str.* bytes.* complex.conjugate", RECEIVER),

    hint("int.bit_length int.bit_count", Gives::Int),
    hint("numberlike.tolist numberlike.item numberlike.total_seconds numberlike.isoformat numberlike.strftime \
          numberlike.weekday numberlike.toordinal", Gives::Unknown),
    hint("numberlike.*", Gives::Numberlike),
];
