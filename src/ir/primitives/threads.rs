//! Which primitives of fast bodies are safe without the GIL. A body that calls any other is compiled only for builds that
//! have one, so a new primitive is left out until it is listed here.
//!
//! List one if it touches nothing that another thread can change, or if `runtime/free_threaded` has a form of it that
//! keeps the rules of `docs/free-threading.md`.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::Primitive;

const SAFE: &[&str] = &[
    // fast/frames.h
    "holds can_reserve reserve push close frame_is_unseen give_back nothing_is_pending is_unwatched is_unwatched_too assumptions_hold shares_module assumed \
     global_at closure_cell default keyword_default is_starting take_local keep yield_word is_consumed \
     was_consumed take_sent next_word",
    // fast/callees.h
    "is_own_function has_digest entry_for_parameters is_builtin global_of module_member",
    // fast/unpushed.h
    "unpushed_truth unpushed_test unpushed_compare unpushed_contains unpushed_get_item unpushed_set_attr \
     unpushed_hasattr unpushed_getattr unpushed_getattr_or",
    // fast/misses.c
    "item_or_miss attribute_or_miss getattr_or_miss next_or_miss is_no_miss",
    // fast/homes.h
    "set_home set_home_float set_home_object set_home_if_bound update_copy has_frame_object start_homes \
     end_homes ignore_changes is_unchanged",
    // fast/exits.h
    "start_side_path wants_fast_body save_word save_float save_object saved_word saved_int saved_float \
     saved_object fall_back leave",
    // fast/words.h
    "unbox_int unbox_uint unbox_float unbox_real presume_float word_presume_float unbox_bool float_value \
     compact_value real_is_int word_int word_uint word_float word_real word_bool word_object word_is_int \
     word_is_none bool int_object uint_object float_object real_object char_object box_word take_word tag_int \
     tag_float tag_real small_word object_word box_of_word either_word retain_word retain_singleton \
     release_word int_word float_word real_word spread_item spread_tuple take_tuple take_items taken_item \
     check_result settle_result discard_result entry_of constructing_entry",
    // fast/arithmetic.h
    "add_int subtract_int multiply_int floor_divide_int modulo_int wrap_product modulo_product power_int \
     shift_left_int shift_right_int absolute_int common_divisor int_root floor_divide_uint modulo_uint \
     shift_right_uint wrap_shift_left low_bits small_signed signed unsigned to_double exact_double real_int \
     settle_real floor_divide_real modulo_real power_real divide_float floor_divide_float modulo_float \
     power_float next_sum_error end_sum negate_float absolute_float truncate floor ceiling round is_nan \
     is_infinite is_finite",
    // fast/complex.h
    "imaginary_part unbox_complex word_complex complex_object multiply_complex divide_complex scale_complex \
     shrink_complex power_complex absolute_complex",
    // fast/items.h
    "has_class known_truth instance_truth text_truth is_plain_sequence read_sequence_item int_for_operator \
     compared_int has_pattern_length method_of object_at is_filled cell_place cell_to_set item_to_set \
     store_int store_float exchange size text_length dict_length set_length length index is_within \
     read_list_item tuple_item text_item bytes_item read_bytearray_item bytearray_set bytearray_append \
     list_reserve list_push list_pop new_cell blank_tuple init_item finish_tuple slice_sequence \
     step_through_list set_list_slice range_part collect_in_list collect_in_set tuple_of_list is_modest_range \
     range_has_next dict_find dict_get mapping_item table_has dict_store dict_seek set_seek set_entry \
     dict_entry set_has sequence_has same_instance empty_list empty_dict empty_set set_insert known_instance \
     known_instance_unless is_instance any all sum heap_push heap_pop",
    // cpython/deques.h
    "is_deque deque_truth deque_reserve deque_push deque_pop deque_popleft",
    // fast/text.h
    "text_has_char frozen_set_has_char has_char text_has starts_with ends_with text_to_char texts_differ \
     text_order only_char code_point join_texts extend_text add_over int_text char_isdigit char_isalpha \
     char_isalnum char_isspace char_isupper char_islower",
    "find_in_text find_in_text_from find_last_in_text count_in_text starts_with_at all_isdigit all_isalpha \
     all_isalnum all_isspace all_isupper all_islower text_lower text_upper text_replace text_strip \
     text_strip_with text_lstrip text_lstrip_with text_rstrip text_rstrip_with text_removeprefix_with \
     text_removesuffix_with",
    // fast/instances.h
    "class_of member field field_place fields field_at field_place_at class_value inherited_value is_class \
     starts_with_names expect_of_class find_method cached_function cached_spec is_cache_of values_of cached_entry \
     expect_method expect_in_class expect_super is_plain_class field_default has_factory is_field_value \
     new_instance new_fields init_field expect_initialiser",
    // native calls
    "native_0 native_1 native_2 native_3 native_4 native_5 native_6 native_7 native_8",
    // `math`
    "math_sqrt math_fabs math_exp math_log math_log2 math_log10 math_sin math_cos math_tan math_asin \
     math_acos math_atan math_sinh math_cosh math_tanh math_radians math_degrees math_atan2 math_pow \
     math_fmod math_copysign",
];

impl Primitive {
    /// What generic bodies call is written for every build.
    pub fn needs_gil(&self) -> bool {
        static NAMES: LazyLock<HashSet<&str>> =
            LazyLock::new(|| SAFE.iter().flat_map(|group| group.split_whitespace()).collect());
        self.is_for_fast_bodies && !NAMES.contains(self.name)
    }
}
