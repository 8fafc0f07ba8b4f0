//! The runtime: plain C, a file per subject, joined into one header and one source file.

use minijinja::value::Serde;
use minijinja::{Value, context};

use crate::ir::primitives::Fails;
use crate::ir::primitives::events::{EVENTS, Event, Parameter};
use crate::render::templates::{GAP, render_around};

macro_rules! parts {
    ($($path:literal),* $(,)?) => {
        [$(($path, include_str!(concat!("../../runtime/", $path)))),*]
    };
}

/// In order of dependency.
#[rustfmt::skip]
const HEADERS: &[(&str, &str)] = &parts![
    "os/platform.h", "os/windows.h", "core/base.h", "cpython/frames.h", "cpython/data_stack.h", "cpython/layouts.h", "cpython/monitoring.h",
    "cpython/allocator.h", "free_threaded/borrowing.h", "objects/spares.h", "cpython/collector.h", "objects/shortcuts.h", "source/places.h", "source/source.h", "core/module.h", "core/function.h", "core/frame.h", "generators/generator.h", "tracing/tracing.h",
    "core/globals.h", "objects/numbers.h", "objects/operators.h", "objects/containers.h", "objects/ndarrays.h", "objects/attributes.h", "core/calls.h", "objects/special_methods.h",
    "fast/words.h", "fast/arithmetic.h", "fast/complex.h", "fast/items.h", "cpython/arrays.h", "cpython/deques.h", "fast/text.h", "fast/instances.h",
    "fast/frames.h", "fast/callees.h", "fast/unpushed.h", "fast/homes.h", "fast/exits.h", "fast/lean.h", "free_threaded/lists.h", "free_threaded/primitives.h",
    "core/names.h", "core/classes.h", "objects/displays.h", "core/exceptions.h", "core/imports.h", "core/patterns.h", "core/annotations.h",
    "training/observe.h",
];

/// They share one translation unit, so their static names must differ.
#[rustfmt::skip]
const SOURCES: &[(&str, &str)] = &parts![
    "core/base.c", "cpython/layouts.c", "free_threaded/loans.c", "cpython/shared_keys.c", "cpython/iterators.c", "cpython/deques.c",
    "free_threaded/lists.c", "free_threaded/classes.c",
    "cpython/allocator.c", "cpython/sre.c", "objects/quick_calls.c", "objects/numbers.c", "objects/long_ints.c", "cpython/spares.c",
    "objects/ndarrays.c", "objects/containers.c", "objects/slices.c", "objects/formatting.c", "objects/format_strings.c", "objects/operators.c",
    "objects/attribute_sites.c", "objects/attributes.c", "free_threaded/attributes.c", "objects/super.c", "objects/special_methods.c", "core/globals.c", "core/calls.c", "core/callables.c",
    "cpython/frames.c", "cpython/data_stack.c", "cpython/interpreter.c", "cpython/code.c", "cpython/bytecode.c",
    "cpython/tool_tables.c", "cpython/monitoring.c",
    "core/spec.c", "source/source.c", "source/runpy.c", "source/real_code.c", "cpython/frame_attributes.c",
    "os/stack.c", "core/frame.c", "core/likeness.c", "core/function.c", "core/assigned_code.c", "core/arguments.c", "tracing/tracing.c",
    "generators/generator.c", "generators/awaitables.c", "generators/generator_types.c", "generators/async_generator.c",
    "fast/frames.c", "fast/words.c", "fast/arithmetic.c", "fast/text.c", "fast/text_methods.c",
    "cpython/method_code.c", "objects/records.c", "cpython/hashing.c", "cpython/tables.c", "free_threaded/tables.c", "cpython/class_tests.c",
    "fast/items.c", "fast/overflow.c", "fast/instances.c", "objects/record_calls.c", "fast/assumptions.c", "free_threaded/globals.c", "free_threaded/errands.c",
    "fast/descriptions.c", "fast/homes.c", "fast/reentries.c", "fast/exits.c",
    "fast/unpushed.c", "fast/misses.c", "cpython/views.c", "fast/consumers.c", "fast/sorting.c", "fast/heaps.c", "fast/lean.c", "objects/shortcuts.c", "free_threaded/builtins.c",
    "objects/quick_builtins.c", "regex/graph.c", "regex/starts.c", "regex/matcher.c", "regex/methods.c", "regex/functions.c",
    "cpython/verify.c", "core/module.c", "tracing/unheard.c", "source/importing.c", "tracing/tracing_without_gil.c", "cpython/language.c", "cpython/type_params.c",
    "core/names.c", "objects/displays.c", "core/starred_calls.c", "core/classes.c", "core/exceptions.c", "core/exception_groups.c", "core/with.c",
    "core/imports.c", "core/patterns.c", "core/annotations.c", "training/observe.c",
];

pub fn runtime_files() -> Vec<(&'static str, String)> {
    let mut hasher = blake3::Hasher::new();
    for (_, text) in HEADERS.iter().chain(SOURCES) {
        hasher.update(text.as_bytes());
    }
    let version = format!("{}-{}", env!("CARGO_PKG_VERSION"), &hasher.finalize().to_hex()[..12]);
    let join = |template, parts: &[(&str, &str)]| {
        let (gaps, texts): (Vec<_>, Vec<_>) = parts.iter().map(|&(path, text)| ((path, GAP), text)).unzip();
        let values = context! { version => version.as_str(), parts => Serde(gaps), events => events() };
        render_around(template, values, &texts)
    };
    vec![("ophid-rt.h", join("runtime.h.j2", HEADERS)), ("ophid-rt.c", join("runtime.c.j2", SOURCES))]
}

/// The table of events, for `tracing.h.j2`.
fn events() -> Vec<Value> {
    let parameter = |parameter: &Parameter| match parameter {
        Parameter::Site => vec!["int", "site"],
        Parameter::Line => vec!["int", "line"],
        Parameter::Destination => vec!["int", "destination"],
        Parameter::Value => vec!["object", "value"],
    };
    let row = |event: &&Event| {
        context! {
            name => event.primitive.name,
            level => event.level as u32,
            meaning => event.meaning,
            can_fail => event.primitive.fails != Fails::Never,
            parameters => event.parameters.iter().map(parameter).collect::<Vec<_>>(),
        }
    };
    EVENTS.iter().map(row).collect()
}
