//! Turns `text += more` on a local into an addition that may reuse the local's object, as the
//! interpreter's does. Without it, building a string in a loop would take quadratic time.

use crate::ir::{Body, Call, Op, Operand};
use crate::primitives::Meaning;
use crate::primitives::core::ADD_TO_LOCAL;
use crate::syntax::tree::BinaryOp;

/// Runs once references are counted, when nothing more can come between the addition and the store.
pub fn append_in_place(body: &mut Body) {
    for &id in &body.order {
        let ops = &mut body.blocks[id].ops;
        for index in 1..ops.len() {
            let [Op::Call(call), Op::StoreLocal { local, value, .. }] = &mut ops[index - 1..=index] else {
                continue;
            };
            let is_in_place = match call.primitive.meaning {
                Meaning::InPlace(BinaryOp::Add) => true,
                Meaning::Binary(BinaryOp::Add) => false,
                _ => continue,
            };
            if call.args[0] == Operand::Local(*local) && call.dest == value.reg() {
                let args = vec![Operand::Slot(*local), call.args[1], Operand::Int(is_in_place.into())];
                *call = Call { primitive: &ADD_TO_LOCAL, args, ..call.clone() };
            }
        }
    }
}
