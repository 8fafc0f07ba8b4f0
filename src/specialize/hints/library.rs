//! What the operators, builtins and common methods of the standard library give.

use super::{Container, Hint, Outline};
use crate::syntax::tree::BinaryOp;

pub fn binary(op: BinaryOp, left: &Hint, right: &Hint, outline: &Outline) -> Hint {
    use Hint::*;
    let as_number = |hint: &Hint| if *hint.present() == Bool { Int } else { hint.present().clone() };
    match (op, as_number(left), as_number(right)) {
        (BinaryOp::Div, a, b) if a.is_number() && b.is_number() => Float,
        (BinaryOp::Mod, Str, _) => Str,
        (_, Numberlike, _) | (_, _, Numberlike) => Numberlike,
        (_, Complex, other) | (_, other, Complex)
            if other.is_number() || matches!(other, Complex | Unknown) =>
        {
            Complex
        }
        (_, Float, other) | (_, other, Float) if other.is_number() || other == Unknown => Float,
        (BinaryOp::And | BinaryOp::Mod, UInt, Int) => Int,
        (_, a, b) if a.is_number() && b.is_number() => a.join(&b, outline),
        (BinaryOp::Mul, Int, sequence @ (Str | Bytes | Of(..))) => sequence,
        (BinaryOp::Add | BinaryOp::Or, a @ Of(..), b @ Of(..)) => a.join(&b, outline),
        (_, sequence @ (Str | Bytes | ByteArray | Of(..)), _) => sequence,
        _ => Unknown,
    }
}

pub fn slice(sequence: &Hint, outline: &Outline) -> Hint {
    match sequence.present() {
        Hint::Of(Container::Record, _) => Hint::of(Container::Tuple, [sequence.item(outline)]),
        same => same.clone(),
    }
}

/// A builtin or a member of a standard module, by its dotted name.
pub fn member(name: &str) -> Hint {
    match name {
        "cmath.pi" | "cmath.e" | "cmath.tau" | "math.pi" | "math.e" | "math.tau" | "math.inf"
        | "math.nan" => Hint::Float,
        _ => Hint::Library(name.into()),
    }
}

/// The result of calling a builtin or a function of a standard module.
pub fn call(name: &str, arguments: &[Hint], outline: &Outline) -> Hint {
    let first = arguments.first().cloned().unwrap_or_default();
    let item = || first.item(outline);
    let iterable = |item| Hint::of(Container::Iterable, [item]);
    let item_of_any = |iterables: &[Hint]| {
        iterables.iter().fold(Hint::Unknown, |all, next| all.join(&next.item(outline), outline))
    };
    match name {
        "len" | "int" | "ord" | "hash" | "id" | "math.floor" | "math.ceil" | "math.isqrt" | "math.gcd"
        | "math.trunc" => Hint::Int,
        "int.from_bytes"
        | "zlib.crc32"
        | "random.randrange"
        | "random.randint"
        | "bisect.bisect"
        | "bisect.bisect_left"
        | "bisect.bisect_right" => Hint::Int,
        "round" if arguments.len() == 1 => Hint::Int,
        "float" | "random.random" | "random.uniform" | "random.gauss" | "time.time" | "time.perf_counter" => {
            Hint::Float
        }
        "bool" | "isinstance" | "hasattr" | "any" | "all" | "callable" => Hint::Bool,
        "math.isnan" | "math.isinf" | "math.isfinite" | "math.isclose" => Hint::Bool,
        "math.factorial" | "math.comb" | "math.perm" | "math.prod" | "math.lcm" | "math.frexp"
        | "math.modf" => Hint::Unknown,
        _ if name.starts_with("math.") => Hint::Float,
        _ if ["decimal.", "fractions.", "datetime.", "numpy."]
            .iter()
            .any(|module| name.starts_with(module)) =>
        {
            Hint::Numberlike
        }
        "collections.namedtuple" => Hint::Callable(Hint::Mixed.into()),
        "cmath.phase" => Hint::Float,
        "cmath.polar" | "cmath.isnan" | "cmath.isinf" | "cmath.isfinite" | "cmath.isclose" => Hint::Unknown,
        _ if name == "complex" || name.starts_with("cmath.") => Hint::Complex,
        "abs" if first == Hint::Complex => Hint::Float,
        "str" | "repr" | "chr" | "format" | "hex" | "bin" => Hint::Str,
        "bytes" => Hint::Bytes,
        "bytearray" => Hint::ByteArray,
        "abs" | "round" | "pow" => first,
        "divmod" => Hint::of(Container::Record, [first.clone(), first]),
        "min" | "max" if arguments.len() > 1 => {
            arguments.iter().fold(Hint::Unknown, |all, next| all.join(next, outline))
        }
        "min" | "max" | "sum" | "next" | "heapq.heappop" | "random.choice" => item(),
        "list" | "sorted" => Hint::of(Container::List, [item()]),
        "tuple" => Hint::of(Container::Tuple, [item()]),
        "set" => Hint::of(Container::Set, [item()]),
        "collections.deque" => Hint::of(Container::Deque, [item()]),
        "dict" => Hint::of(Container::Dict, [Hint::Unknown, Hint::Unknown]),
        "collections.Counter" => Hint::of(Container::Mapping, [item(), Hint::Int]),
        "collections.OrderedDict" => Hint::of(Container::Mapping, [Hint::Unknown, Hint::Unknown]),
        "collections.defaultdict" => {
            let value =
                if let Hint::Library(factory) = &first { call(factory, &[], outline) } else { Hint::Unknown };
            Hint::of(Container::Mapping, [Hint::Unknown, value])
        }
        "range" => iterable(Hint::Int),
        "iter" | "reversed" | "itertools.islice" | "itertools.cycle" | "itertools.compress" => {
            iterable(item())
        }
        "filter" | "itertools.filterfalse" | "itertools.takewhile" | "itertools.dropwhile" => {
            iterable(item_of_any(&arguments[arguments.len().min(1)..]))
        }
        "itertools.chain" => iterable(item_of_any(arguments)),
        "itertools.chain.from_iterable" => iterable(item().item(outline)),
        "itertools.repeat" => iterable(first),
        "itertools.count" => iterable(arguments.iter().fold(Hint::Int, |all, next| all.join(next, outline))),
        "itertools.pairwise" => iterable(Hint::of(Container::Record, [item(), item()])),
        "itertools.product" if arguments.len() > 1 => call("zip", arguments, outline),
        "itertools.product"
        | "itertools.permutations"
        | "itertools.combinations"
        | "itertools.combinations_with_replacement"
        | "itertools.batched" => iterable(Hint::of(Container::Tuple, [item()])),
        "frozenset" => Hint::of(Container::FrozenSet, [item()]),
        "enumerate" => iterable(Hint::of(Container::Record, [Hint::Int, item()])),
        "zip" => {
            iterable(Hint::of(Container::Record, arguments.iter().map(|argument| argument.item(outline))))
        }
        _ => Hint::Unknown,
    }
}

/// The result of a method of a builtin type.
pub fn method(receiver: &Hint, name: &str, arguments: &[Hint], outline: &Outline) -> Hint {
    let receiver = receiver.present();
    let is_mapping = matches!(receiver.container(), Some(Container::Dict | Container::Mapping));
    let iterable = |item| Hint::of(Container::Iterable, [item]);
    let default = || arguments.get(1).cloned();
    match (receiver, name) {
        (Hint::Of(..), "get") => receiver.part(1).join(&default().unwrap_or(Hint::None), outline),
        (_, "setdefault" | "pop") if is_mapping => {
            receiver.part(1).join(&default().unwrap_or_default(), outline)
        }
        (Hint::Of(..), "keys") => iterable(receiver.part(0)),
        (Hint::Of(..), "values") => iterable(receiver.part(1)),
        (Hint::Of(..), "items") => {
            iterable(Hint::of(Container::Record, [receiver.part(0), receiver.part(1)]))
        }
        (Hint::Of(..) | Hint::ByteArray, "pop" | "popleft") => receiver.item(outline),
        (Hint::Of(..), "copy" | "union" | "intersection" | "difference") => receiver.clone(),
        (Hint::Of(..) | Hint::Str | Hint::Bytes, "index" | "count" | "find" | "rfind") => Hint::Int,
        (Hint::Of(Container::Mapping, _), "most_common") => {
            Hint::of(Container::List, [Hint::of(Container::Record, [receiver.part(0), receiver.part(1)])])
        }
        (
            Hint::Numberlike,
            "tolist" | "item" | "total_seconds" | "isoformat" | "strftime" | "weekday" | "toordinal",
        ) => Hint::Unknown,
        (Hint::Numberlike, _) => Hint::Numberlike,
        (Hint::Complex, "conjugate") => Hint::Complex,
        (Hint::Int, "bit_length" | "bit_count") => Hint::Int,
        (Hint::Str, "encode") | (Hint::Int, "to_bytes") => Hint::Bytes,
        (Hint::Bytes | Hint::ByteArray, "decode" | "hex") => Hint::Str,
        (Hint::Str | Hint::Bytes, "split" | "rsplit" | "splitlines") => {
            Hint::of(Container::List, [receiver.clone()])
        }
        (Hint::Str | Hint::Bytes, "partition" | "rpartition") => {
            Hint::of(Container::Tuple, [receiver.clone()])
        }
        (Hint::Str | Hint::Bytes, _) if name.starts_with("is") || name.ends_with("swith") => Hint::Bool,
        (Hint::Str | Hint::Bytes, _) => receiver.clone(),
        _ => Hint::Unknown,
    }
}

/// What a method that stores its arguments shows about the container.
pub fn container_after(receiver: &Hint, name: &str, arguments: &[Hint], outline: &Outline) -> Option<Hint> {
    let parts = match (name, arguments) {
        ("append" | "appendleft" | "add", [item]) | ("insert", [_, item]) => vec![item.clone()],
        ("extend", [items]) => vec![items.item(outline)],
        ("setdefault", [key, value]) => vec![key.clone(), value.clone()],
        _ => return None,
    };
    let Hint::Of(container, known) = receiver.present() else { return None };
    (known.len() == parts.len() && !matches!(container, Container::Record | Container::Array))
        .then(|| Hint::of(*container, parts))
}

/// Names of methods so common in the standard library that a class of the module having one says
/// nothing about an unknown receiver.
pub fn is_common_method(name: &str) -> bool {
    const NAMES: &str = "add append clear close copy count decode discard encode extend find format get group index insert \
        items join keys lower match pop read remove replace reverse search send setdefault sort split startswith strip \
        update upper values write";
    name.starts_with("__") || NAMES.split_whitespace().any(|common| common == name)
}
