//! The primitives of fast bodies, most of them inline. The header that each group names has their contracts.

use super::{Effect, Fails, Primitive as P, Returns};
use crate::ir::Type::{self, Flag, Float, Int, Object, Pointer, Text, UInt, Word};

/// Each declaration is `NAME: form name(parameters) -> result, .more()`, where the form is one of the functions below.
macro_rules! primitives {
    ($($constant:ident: $form:ident $name:ident($($parameter:ident),*) $(-> $result:ident)? $(, $(.$more:ident($($argument:expr),*))+)?;)*) => {
        $(pub static $constant: P =
            $form(stringify!($name), &[$($parameter),*])$(.returning($result))?$($(.$more($($argument),*))+)?;)*
    };
}

/// Cannot fail.
pub const fn pure(name: &'static str, parameters: &'static [Type]) -> P {
    unknown(name, parameters).pure()
}

/// Returns whether it succeeded, and writes any result through one more parameter. If it fails it has changed nothing.
pub const fn guard(name: &'static str, parameters: &'static [Type]) -> P {
    P { fails: Fails::False, ..pure(name, parameters) }
}

/// A guard that fails by returning null. An object that it finds is borrowed.
const fn lookup(name: &'static str, parameters: &'static [Type]) -> P {
    P { fails: Fails::Null, ..pure(name, parameters) }.borrowed()
}

/// Makes an object, and fails only for want of memory.
const fn new(name: &'static str, parameters: &'static [Type]) -> P {
    P { fails: Fails::Null, ..pure(name, parameters) }.effect(Effect::Allocates)
}

/// The same for an object that the collector tracks, whose allocation may start a collection on 3.11.
const fn container(name: &'static str, parameters: &'static [Type]) -> P {
    new(name, parameters).effect(Effect::Frees)
}

/// Runs unknown code, and fails with an error set.
const fn unknown(name: &'static str, parameters: &'static [Type]) -> P {
    P { is_for_fast_bodies: true, ..P::action(name, parameters) }
}

/// The same, but only now and then.
const fn seldom(name: &'static str, parameters: &'static [Type]) -> P {
    unknown(name, parameters).with_frame().effect(Effect::MayRun)
}

/// A function of `math`, which fails where that would raise.
pub const fn on_doubles(name: &'static str, parameters: &'static [Type]) -> P {
    guard(name, parameters).returning(Float)
}

primitives! {
    // fast/frames.h
    HOLDS: guard holds(Flag);
    IS_BOUND: guard holds(Object);
    CAN_RESERVE: guard can_reserve();
    RESERVE: pure reserve(), .writes();
    PUSH: pure push(), .writes();
    CLOSE: pure close(), .writes();
    FRAME_IS_UNSEEN: guard frame_is_unseen();
    GIVE_BACK: pure give_back(), .writes();
    NOTHING_IS_PENDING: guard nothing_is_pending();
    IS_UNWATCHED: guard is_unwatched(Pointer, Int);
    IS_UNWATCHED_TOO: guard is_unwatched_too(Pointer, Int);
    ASSUMPTIONS_HOLD: guard assumptions_hold(Object, Pointer);
    SHARES_MODULE: guard shares_module(Object);
    ASSUMED_PLACE: pure assumed(Int) -> Pointer;
    ASSUMED_OBJECT: pure assumed(Int) -> Object, .lasting();
    ASSUMED_FUNCTION: lookup assumed(Int) -> Object, .lasting();
    ASSUMED_NUMBER: pure assumed(Int) -> Object, .borrowed();
    GLOBAL_AT: lookup global_at(Pointer) -> Object;
    CLOSURE_CELL: pure closure_cell(Object, Int) -> Object, .lasting();
    DEFAULT: lookup default(Object, Int) -> Object;
    KEYWORD_DEFAULT: lookup keyword_default(Object, Object) -> Object;
    IS_STARTING: pure is_starting() -> Flag;
    TAKE_LOCAL: pure take_local(Int) -> Object, .writes();
    KEEP: pure keep(Int, Int), .writes();
    YIELD_WORD: new yield_word(Word) -> Word, .stealing(0);
    YIELD_TUPLE: pure yield_word(Word) -> Word, .converting(0);
    IS_CONSUMED: pure is_consumed(Word) -> Flag, .writes();
    WAS_CONSUMED: pure was_consumed(Word), .stealing(0);
    RECEIVE: lookup take_sent() -> Object, .owned();
    NEXT_WORD: unknown next_word(Object) -> Word, .fails(Fails::Null).with_frame();

    // fast/callees.h
    IS_OWN_FUNCTION: guard is_own_function(Object, Pointer);
    HAS_DIGEST: guard has_digest(Object, Pointer);
    ENTRY_FOR_PARAMETERS: pure entry_for_parameters(Object, Int) -> Pointer;
    IS_BUILTIN: guard is_builtin(Object, Pointer, Text);
    RETURNS_SECOND: guard returns_second(Object, Pointer);
    GLOBAL_OF: lookup global_of(Object, Pointer) -> Object;
    MODULE_MEMBER: lookup module_member(Object, Pointer) -> Object;

    // fast/unpushed.h
    UNPUSHED_TRUTH: seldom unpushed_truth(Object) -> Flag, .may_take();
    UNPUSHED_TEST: seldom unpushed_test(Object, Object, Int) -> Flag, .may_take();
    UNPUSHED_COMPARE: seldom unpushed_compare(Object, Object, Int) -> Object, .fails(Fails::Null).may_take();
    UNPUSHED_CONTAINS: seldom unpushed_contains(Object, Object) -> Flag, .may_take();
    UNPUSHED_GET_ITEM: seldom unpushed_get_item(Object, Object) -> Object, .fails(Fails::Null).may_take();
    UNPUSHED_SET_ATTR: seldom unpushed_set_attr(Object, Pointer, Object), .may_take();
    UNPUSHED_HASATTR: seldom unpushed_hasattr(Object, Object, Object) -> Object, .fails(Fails::Null);
    UNPUSHED_GETATTR: seldom unpushed_getattr(Object, Object, Object) -> Object, .fails(Fails::Null);
    UNPUSHED_GETATTR_OR: seldom unpushed_getattr_or(Object, Object, Object, Object) -> Object, .fails(Fails::Null);

    // fast/misses.c
    ITEM_OR_MISS: seldom item_or_miss(Object, Object, Int, Int) -> Object, .fails(Fails::Null);
    ATTRIBUTE_OR_MISS: seldom attribute_or_miss(Object, Pointer) -> Object, .fails(Fails::Null);
    GETATTR_OR_MISS: seldom getattr_or_miss(Object, Object, Object) -> Object, .fails(Fails::Null);
    NEXT_OR_MISS: seldom next_or_miss(Object) -> Object, .fails(Fails::Null);
    IS_NO_MISS: pure is_no_miss(Object) -> Flag;

    // fast/homes.h
    SET_HOME: pure set_home(Int, Word);
    SET_HOME_INT: pure set_home(Int, Int);
    SET_HOME_UINT: pure set_home(Int, UInt);
    SET_HOME_FLOAT: pure set_home_float(Int, Float);
    SET_HOME_OBJECT: pure set_home_object(Int, Object);
    SET_HOME_POINTER: pure set_home_object(Int, Pointer);
    SET_HOME_IF_BOUND: pure set_home_if_bound(Int, Object);
    UPDATE_COPY: pure update_copy(Int);
    HAS_FRAME_OBJECT: pure has_frame_object() -> Flag;
    START_HOMES: pure start_homes();
    END_HOMES: pure end_homes();
    IGNORE_CHANGES: pure ignore_changes();
    IS_UNCHANGED: guard is_unchanged();

    // fast/exits.h
    START_SIDE_PATH: pure start_side_path();
    WANTS_FAST_BODY: pure wants_fast_body() -> Flag;
    SAVE_WORD: pure save_word(Int, Word);
    SAVE_FLOAT: pure save_float(Int, Float);
    SAVE_OBJECT: pure save_object(Int, Pointer);
    SAVED_WORD: pure saved_word(Int) -> Word;
    SAVED_INT: pure saved_int(Int) -> Int;
    SAVED_FLOAT: pure saved_float(Int) -> Float;
    SAVED_OBJECT: pure saved_object(Int) -> Object;
    FALL_BACK: pure fall_back(Int) -> Word;
    LEAVE: pure leave(Text, Text) -> Int;

    // fast/words.h
    UNBOX_INT: guard unbox_int(Object) -> Int;
    UNBOX_UINT: guard unbox_uint(Object) -> UInt;
    UNBOX_FLOAT: guard unbox_float(Object) -> Float;
    UNBOX_REAL: guard unbox_real(Object) -> Float;
    PRESUME_FLOAT: guard presume_float(Object) -> Float;
    WORD_PRESUME_FLOAT: guard word_presume_float(Word) -> Float;
    UNBOX_BOOL: guard unbox_bool(Object) -> Flag;
    FLOAT_VALUE: pure float_value(Object) -> Float;
    SHORT_INT_VALUE: pure compact_value(Object) -> Int;
    OBJECT_IS_INT: pure real_is_int(Object) -> Flag;
    WORD_INT: guard word_int(Word) -> Int;
    WORD_UINT: guard word_uint(Word) -> UInt;
    WORD_FLOAT: guard word_float(Word) -> Float;
    WORD_REAL: guard word_real(Word) -> Float;
    WORD_BOOL: guard word_bool(Word) -> Flag;
    WORD_OBJECT: guard word_object(Word) -> Object, .returns(Returns::Same(0));
    OWNED_WORD_OBJECT: guard word_object(Word) -> Object, .converting(0);
    WORD_IS_INT: pure word_is_int(Word) -> Flag;
    WORD_IS_NONE: pure word_is_none(Word) -> Flag;
    BOOL: pure bool(Flag) -> Object, .lasting();
    BOX_INT: new int_object(Word, Int) -> Object, .converting(0);
    BOX_UINT: new uint_object(Word, UInt) -> Object, .converting(0);
    BOX_FLOAT: new float_object(Word, Float) -> Object, .converting(0);
    BOX_REAL: new real_object(Word, Float, Flag) -> Object, .converting(0);
    BOX_CHAR: new char_object(Word, Int) -> Object, .converting(0);
    BOX_WORD: new box_word(Word) -> Object;
    TAKE_WORD: new take_word(Word) -> Object, .converting(0);
    TAG_INT: guard tag_int(Int) -> Word, .returns(Returns::Uncounted);
    TAG_FLOAT: guard tag_float(Float) -> Word, .returns(Returns::Uncounted);
    TAG_REAL: guard tag_real(Float, Flag) -> Word, .returns(Returns::Uncounted);
    SMALL_WORD: pure small_word(Int) -> Word, .returns(Returns::Uncounted);
    OBJECT_WORD: pure object_word(Object) -> Word, .returns(Returns::Same(0));
    OWNED_OBJECT_WORD: pure object_word(Object) -> Word, .converting(0);
    BOX_OF_WORD: pure box_of_word(Word) -> Object, .converting(0);
    EITHER_WORD: pure either_word(Word, Word) -> Word, .returns(Returns::Same(0));
    RETAIN_WORD: pure retain_word(Word) -> Word;
    RETAIN_SINGLETON: pure retain_singleton(Object), .returns(Returns::MoreOfFirst);
    RELEASE_WORD: pure release_word(Word), .stealing(0).effect(Effect::Frees);
    RELEASE_NUMBER: pure release_word(Word), .stealing(0).writes();
    INT_RESULT: new int_word(Word, Int) -> Word, .converting(0);
    FLOAT_RESULT: new float_word(Word, Float) -> Word, .converting(0);
    REAL_RESULT: new real_word(Word, Float, Flag) -> Word, .converting(0);
    FITTING_INT: pure int_word(Word, Int) -> Word, .converting(0);
    FITTING_FLOAT: pure float_word(Word, Float) -> Word, .converting(0);
    FITTING_REAL: pure real_word(Word, Float, Flag) -> Word, .converting(0);
    PASS_ITEM: pure spread_item(Int, Word);
    RETURN_ITEM: pure spread_item(Int, Word), .stealing(1);
    RETURN_TUPLE: pure spread_tuple(Int) -> Word, .returns(Returns::Uncounted);
    TAKE_TUPLE: lookup take_tuple(Word, Int) -> Pointer, .converting(0).writes();
    TAKE_ITEMS: seldom take_items(Word, Int) -> Pointer, .fails(Fails::Null).stealing(0);
    TAKEN_ITEM: pure taken_item(Pointer, Int) -> Word;
    CHECK_RESULT: lookup check_result(Word) -> Word, .stealing(0).owned();
    SETTLE_RESULT: lookup settle_result(Word) -> Word, .stealing(0).owned().effect(Effect::Frees);
    DISCARD_RESULT: guard discard_result(Word), .stealing(0).effect(Effect::Frees);
    CONSTRUCTING_ENTRY: pure constructing_entry(Int) -> Pointer;
    ENTRY_OF: pure entry_of(Object, Int) -> Pointer;

    // fast/arithmetic.h
    ADD_INT: guard add_int(Int, Int) -> Int;
    SUBTRACT_INT: guard subtract_int(Int, Int) -> Int;
    MULTIPLY_INT: guard multiply_int(Int, Int) -> Int;
    FLOOR_DIVIDE_INT: guard floor_divide_int(Int, Int) -> Int;
    MODULO_INT: guard modulo_int(Int, Int) -> Int;
    WRAP_PRODUCT: pure wrap_product(Int, Int, Int) -> UInt;
    MODULO_PRODUCT: guard modulo_product(Int, Int, Int, Int) -> Int;
    POWER_INT: guard power_int(Int, Int) -> Int;
    SHIFT_LEFT_INT: guard shift_left_int(Int, Int) -> Int;
    SHIFT_RIGHT_INT: guard shift_right_int(Int, Int) -> Int;
    ABSOLUTE_INT: guard absolute_int(Int) -> Int;
    COMMON_DIVISOR: guard common_divisor(Int, Int) -> Int;
    INT_ROOT: guard int_root(Int) -> Int;
    FLOOR_DIVIDE_UINT: guard floor_divide_uint(UInt, UInt) -> UInt;
    MODULO_UINT: guard modulo_uint(UInt, UInt) -> UInt;
    SHIFT_RIGHT_UINT: pure shift_right_uint(UInt, UInt) -> UInt;
    WRAP_SHIFT_LEFT: guard wrap_shift_left(UInt, Int) -> UInt;
    LOW_BITS: pure low_bits(Int) -> UInt;
    SMALL_SIGNED: pure small_signed(UInt) -> Int;
    SIGNED: guard signed(UInt) -> Int;
    UNSIGNED: guard unsigned(Int) -> UInt;
    TO_DOUBLE: pure to_double(Int) -> Float;
    UNSIGNED_TO_DOUBLE: pure to_double(UInt) -> Float;
    EXACT_DOUBLE: guard exact_double(Int) -> Float;
    REAL_INT: guard real_int(Float, Flag) -> Int;
    SETTLE_REAL: guard settle_real(Float, Flag) -> Float;
    FLOOR_DIVIDE_REAL: guard floor_divide_real(Float, Float, Flag) -> Float;
    MODULO_REAL: guard modulo_real(Float, Float, Flag) -> Float;
    POWER_REAL: guard power_real(Float, Float, Flag) -> Float;
    DIVIDE_FLOAT: guard divide_float(Float, Float) -> Float;
    FLOOR_DIVIDE_FLOAT: guard floor_divide_float(Float, Float) -> Float;
    MODULO_FLOAT: guard modulo_float(Float, Float) -> Float;
    POWER_FLOAT: guard power_float(Float, Float) -> Float;
    SUM_ERROR: guard next_sum_error(Float, Float, Float, Flag, Flag) -> Float;
    END_SUM: pure end_sum(Float, Float) -> Float;
    NEGATE_FLOAT: pure negate_float(Float) -> Float;
    ABSOLUTE_FLOAT: pure absolute_float(Float) -> Float;
    TRUNCATE: guard truncate(Float) -> Int;
    FLOOR: guard floor(Float) -> Int;
    CEILING: guard ceiling(Float) -> Int;
    ROUND: guard round(Float) -> Int;
    IS_NAN: guard is_nan(Float) -> Flag;
    IS_INFINITE: guard is_infinite(Float) -> Flag;
    IS_FINITE: guard is_finite(Float) -> Flag;

    // fast/complex.h
    IMAGINARY_PART: pure imaginary_part() -> Float;
    UNBOX_COMPLEX: guard unbox_complex(Object) -> Float;
    WORD_COMPLEX: guard word_complex(Word) -> Float;
    BOX_COMPLEX: new complex_object(Word, Float, Float) -> Object, .converting(0);
    MULTIPLY_COMPLEX: guard multiply_complex(Float, Float, Float, Float) -> Float;
    DIVIDE_COMPLEX: guard divide_complex(Float, Float, Float, Float) -> Float;
    SCALE_COMPLEX: guard scale_complex(Float, Float, Float) -> Float;
    SHRINK_COMPLEX: guard shrink_complex(Float, Float, Float) -> Float;
    POWER_COMPLEX: guard power_complex(Float, Float, Int) -> Float;
    ABSOLUTE_COMPLEX: guard absolute_complex(Float, Float) -> Float;

    // fast/items.h
    HAS_CLASS: guard has_class(Object, Pointer);
    KNOWN_TRUTH: guard known_truth(Object) -> Flag;
    INSTANCE_TRUTH: guard instance_truth(Object) -> Flag;
    TEXT_TRUTH: guard text_truth(Object) -> Flag;
    IS_SEQUENCE: guard is_plain_sequence(Object);
    SEQUENCE_ITEM: guard read_sequence_item(Object, Int) -> Object, .borrowed();
    INT_FOR_OPERATOR: guard int_for_operator(Object, Int) -> Int;
    COMPARED_INT: guard compared_int(Object) -> Int;
    HAS_PATTERN_LENGTH: guard has_pattern_length(Object, Int, Int) -> Flag;
    METHOD_OF: new method_of(Pointer, Object) -> Object;
    OBJECT_AT: lookup object_at(Pointer) -> Object;
    FILLED_PLACE: pure object_at(Pointer) -> Object, .borrowed();
    IS_FILLED: pure is_filled(Pointer) -> Flag;
    CELL_PLACE: pure cell_place(Object) -> Pointer;
    CELL_TO_SET: guard cell_to_set(Object) -> Pointer;
    ITEM_TO_SET: guard item_to_set(Object, Int) -> Pointer;
    STORE_INT: guard store_int(Pointer, Int), .writes();
    STORE_FLOAT: guard store_float(Pointer, Float), .writes();
    EXCHANGE: pure exchange(Pointer, Object) -> Object, .stealing(1).writes();
    SEQUENCE_LENGTH: pure size(Object) -> Int;
    TEXT_LENGTH: pure text_length(Object) -> Int;
    DICT_LENGTH: pure dict_length(Object) -> Int;
    SET_LENGTH: pure set_length(Object) -> Int;
    ANY_LENGTH: unknown length(Object) -> Int;
    INDEX: guard index(Int, Int) -> Int;
    IS_WITHIN: pure is_within(Int, Int) -> Flag;
    LIST_ITEM: guard read_list_item(Object, Int) -> Object, .borrowed();
    TUPLE_ITEM: pure tuple_item(Object, Int) -> Object, .borrowed();
    TEXT_ITEM: pure text_item(Object, Int) -> Int;
    BYTES_ITEM: pure bytes_item(Object, Int) -> Int;
    BYTEARRAY_ITEM: guard read_bytearray_item(Object, Int) -> Int;
    BYTEARRAY_SET: guard bytearray_set(Object, Int, Int), .writes();
    BYTEARRAY_APPEND: guard bytearray_append(Object, Int), .writes();
    LIST_RESERVE: guard list_reserve(Object);
    LIST_PUSH: pure list_push(Object, Object), .stealing(1).writes();
    LIST_POP: lookup list_pop(Object) -> Object, .owned().effect(Effect::Removes);
    BUILD_CELL: container new_cell(Object) -> Object;
    BLANK_TUPLE: container blank_tuple(Int) -> Object;
    INIT_ITEM: pure init_item(Object, Int, Object), .stealing(2).writes();
    FINISH_TUPLE: pure finish_tuple(Object), .writes();
    SLICE_TEXT: new slice_sequence(Object, Int, Int) -> Object;
    SLICE: container slice_sequence(Object, Int, Int) -> Object;
    STEP_THROUGH_LIST: container step_through_list(Object, Int, Int, Int) -> Object;
    SET_LIST_SLICE: seldom set_list_slice(Object, Int, Int, Object);
    RANGE_PART: guard range_part(Object, Int) -> Int;
    COLLECT_IN_LIST: guard collect_in_list(Object, Word), .writes();
    COLLECT_IN_SET: guard collect_in_set(Object, Word), .writes();
    TUPLE_OF_LIST: container tuple_of_list(Object) -> Object;
    IS_MODEST_RANGE: guard is_modest_range(Int, Int, Int);
    RANGE_HAS_NEXT: pure range_has_next(Int, Int, Int) -> Flag;
    DICT_FIND: lookup dict_find(Object, Word) -> Pointer;
    DICT_GET: seldom dict_get(Object, Object, Object) -> Object, .fails(Fails::Null);
    MAPPING_ITEM: seldom mapping_item(Object, Object) -> Object, .fails(Fails::Null);
    TABLE_HAS: seldom table_has(Object, Object) -> Flag;
    DICT_STORE: seldom dict_store(Object, Word, Word);
    DICT_SEEK: guard dict_seek(Object, Int, Int, Int) -> Int;
    SET_SEEK: guard set_seek(Object, Int, Int) -> Int;
    SET_ENTRY: pure set_entry(Object, Int) -> Object, .borrowed();
    DICT_ENTRY: pure dict_entry(Object, Int, Int) -> Object, .borrowed();
    SET_HAS: guard set_has(Object, Word) -> Flag;
    SEQUENCE_HAS: guard sequence_has(Object, Word) -> Flag;
    SAME_INSTANCE: guard same_instance(Object, Object) -> Flag;
    EMPTY_LIST: container empty_list() -> Object;
    EMPTY_DICT: container empty_dict() -> Object;
    EMPTY_SET: container empty_set() -> Object;
    SET_INSERT: seldom set_insert(Object, Object);
    KNOWN_INSTANCE: guard known_instance(Object, Object) -> Flag;
    KNOWN_INSTANCE_UNLESS: guard known_instance_unless(Flag, Object, Object) -> Flag;
    IS_INSTANCE: seldom is_instance(Object, Object) -> Flag;
    ANY: unknown any(Object) -> Flag;
    ALL: unknown all(Object) -> Flag;
    SUM: unknown sum(Object, Object) -> Word, .fails(Fails::Null).with_frame();
    HEAP_PUSH: unknown heap_push(Object, Object, Object) -> Object, .fails(Fails::Null);
    HEAP_POP: unknown heap_pop(Object, Object) -> Object, .fails(Fails::Null);

    // cpython/arrays.h
    ARRAY_INDEX: guard array_index(Object, Int) -> Int;
    VIEW_ITEM: guard view_item(Object, Int) -> Word;
    SET_VIEW_ITEM: guard set_view_item(Object, Int, Word), .writes();
    ARRAY_INT: guard array_int(Object, Int) -> Int;
    ARRAY_FLOAT: guard array_float(Object, Int) -> Float;
    SET_ARRAY_INT: guard set_array_int(Object, Int, Int), .writes();
    SET_ARRAY_FLOAT: guard set_array_float(Object, Int, Float), .writes();

    // cpython/deques.h
    IS_DEQUE: guard is_deque(Object);
    DEQUE_TRUTH: guard deque_truth(Object) -> Flag;
    DEQUE_RESERVE: guard deque_reserve(Object, Int);
    DEQUE_PUSH: pure deque_push(Object, Int, Object) -> Object, .stealing(2).writes();
    DEQUE_POP: lookup deque_pop(Object) -> Object, .owned().effect(Effect::Removes);
    DEQUE_POP_LEFT: lookup deque_popleft(Object) -> Object, .owned().effect(Effect::Removes);

    // fast/text.h
    TEXT_HAS_CHAR: pure text_has_char(Object, Int) -> Flag;
    FROZEN_SET_HAS_CHAR: guard frozen_set_has_char(Object, Int) -> Flag;
    HAS_CHAR: seldom has_char(Object, Int) -> Flag;
    TEXT_HAS: guard text_has(Object, Object) -> Flag;
    STARTS_WITH: guard starts_with(Object, Object) -> Flag;
    ENDS_WITH: guard ends_with(Object, Object) -> Flag;
    TEXT_TO_CHAR: pure text_to_char(Object, Int) -> Int;
    TEXTS_DIFFER: pure texts_differ(Object, Object) -> Int;
    TEXT_ORDER: pure text_order(Object, Object) -> Int;
    ONLY_CHAR: guard only_char(Object) -> Int;
    CODE_POINT: guard code_point(Int) -> Int;
    JOIN_TEXTS: new join_texts(Object, Object) -> Object;
    EXTEND_TEXT: new extend_text(Object, Object) -> Object, .converting(0);
    ADD_OVER: unknown add_over(Object, Object, Int) -> Object, .fails(Fails::Null).converting(0).outputs();
    INT_TEXT: new int_text(Int) -> Object;
    CHAR_IS_DIGIT: pure char_isdigit(Int) -> Flag;
    CHAR_IS_ALPHA: pure char_isalpha(Int) -> Flag;
    CHAR_IS_ALNUM: pure char_isalnum(Int) -> Flag;
    CHAR_IS_SPACE: pure char_isspace(Int) -> Flag;
    CHAR_IS_UPPER: pure char_isupper(Int) -> Flag;
    CHAR_IS_LOWER: pure char_islower(Int) -> Flag;

    // fast/instances.h
    CLASS_OF: pure class_of(Object) -> Object, .borrowed();
    MEMBER: unknown member(Object, Pointer) -> Object, .fails(Fails::Null).effect(Effect::MayRun);
    FIELD: lookup field(Object, Pointer, Int, Object, Int) -> Object;
    FIELD_PLACE: lookup field_place(Object, Pointer, Int, Object, Int) -> Pointer;
    FIELDS: pure fields(Object, Pointer, Int, Object, Int, Int) -> Pointer;
    FIELD_AT: lookup field_at(Object, Pointer, Object, Int) -> Object;
    FIELD_PLACE_AT: lookup field_place_at(Object, Pointer, Object, Int, Int, Int) -> Pointer;
    CLASS_VALUE: lookup class_value(Object, Pointer, Object) -> Object;
    INHERITED_VALUE: lookup inherited_value(Object, Pointer, Int, Object, Int) -> Object;
    IS_CLASS: guard is_class(Object);
    STARTS_WITH_NAMES: guard starts_with_names(Object, Object, Int);
    EXPECT_OF_CLASS: lookup expect_of_class(Object, Pointer, Object, Pointer, Int) -> Object, .lasting();
    EXPECT_INITIALISER: lookup expect_initialiser(Object, Pointer, Pointer) -> Object, .lasting();
    FIND_METHOD: lookup find_method(Object, Pointer, Int, Object, Int, Int) -> Pointer;
    CACHED_FUNCTION: pure cached_function(Pointer) -> Object, .lasting();
    CACHED_SPEC: pure cached_spec(Pointer) -> Pointer;
    IS_CACHE_OF: pure is_cache_of(Pointer, Pointer, Int) -> Flag;
    VALUES_OF: pure values_of(Object) -> Pointer;
    CACHED_ENTRY: pure cached_entry(Pointer) -> Pointer;
    EXPECT_METHOD: lookup expect_method(Object, Pointer, Int, Object, Pointer, Int, Int) -> Object, .lasting();
    EXPECT_IN_CLASS: lookup expect_in_class(Object, Pointer, Object, Pointer, Int) -> Object, .lasting();
    EXPECT_SUPER: lookup expect_super(Object, Pointer, Int, Object, Object, Pointer) -> Object, .lasting();
    IS_PLAIN_CLASS: guard is_plain_class(Pointer, Object, Text);
    FIELD_DEFAULT: lookup field_default(Pointer, Int) -> Object;
    HAS_FACTORY: guard has_factory(Pointer, Int, Int, Pointer);
    IS_FIELD_VALUE: guard is_field_value(Pointer, Object);
    NEW_INSTANCE: container new_instance(Pointer, Object, Int) -> Object;
    NEW_FIELDS: pure new_fields(Pointer, Object) -> Pointer;
    INIT_FIELD: pure init_field(Pointer, Pointer, Int, Object), .stealing(3).writes();
}

/// The most words that a native call passes.
pub const MOST_WORDS: usize = 8;

/// (entry, callable, words...), by the number of words. The result is 0 on an error, and may be a tuple's items.
pub static NATIVE_CALLS: [P; MOST_WORDS + 1] = {
    const PARAMETERS: &[Type] = &[Pointer, Object, Word, Word, Word, Word, Word, Word, Word, Word];
    const fn call(name: &'static str, count: usize) -> P {
        unknown(name, PARAMETERS.split_at(2 + count).0).returning(Word).infallible().effect(Effect::MayRun)
    }
    [
        call("native_0", 0),
        call("native_1", 1),
        call("native_2", 2),
        call("native_3", 3),
        call("native_4", 4),
        call("native_5", 5),
        call("native_6", 6),
        call("native_7", 7),
        call("native_8", 8),
    ]
};
