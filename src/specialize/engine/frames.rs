//! Makes as much of the frame as each path needs; see `runtime/fast/frames.h`.

use super::state::{Frame, Homes};
use super::{Engine, Path};
use crate::ir::primitives::fast as p;

impl Engine<'_> {
    /// The entry has checked that there is room.
    pub(super) fn reserve_frame(&mut self) {
        if self.here.state.frame == Frame::Absent {
            self.findings.is_new |= !std::mem::replace(&mut self.findings.has_frame, true);
            self.compute(&p::RESERVE, &[]);
            self.here.state.frame = Frame::Reserved;
            self.commit();
            self.start_homes();
        }
    }

    /// Gets ready for code that pushes the frame itself, if it comes to run unknown code. Returns false inside an inlined
    /// call, which has no frame to run that under, and is given up.
    pub(super) fn before_native(&mut self) -> bool {
        self.cannot_inline |= self.depth() > 0;
        if !self.cannot_inline {
            self.findings.is_new |= !std::mem::replace(&mut self.findings.runs_unknown_code, true);
            if !self.is_on_side_path && self.usage().in_loop.contains(self.position().block) {
                self.findings.is_new |= !std::mem::replace(&mut self.findings.loops_over_unknown_code, true);
            }
            self.update_homes();
            self.may_collect();
            // A finalizer could attach a tool too, but that can wait for the next call to be noticed.
            self.here.state.is_unwatched = [false; 2];
            self.commit();
        }
        !self.cannot_inline
    }

    /// The same for code that expects the frame on the thread's stack.
    pub(super) fn before_unknown_code(&mut self) -> bool {
        let is_ready = self.before_native();
        if is_ready && std::mem::replace(&mut self.here.state.frame, Frame::Pushed) != Frame::Pushed {
            self.compute(&p::PUSH, &[]);
        }
        is_ready
    }

    /// Ends a frame that was reserved since `before`, so that paths which need none can join this one. That would lose a
    /// variable which only its home has. A frame that somebody has seen must last, so then the generic body takes over.
    pub(super) fn give_back_frame(&mut self, before: &Path) {
        let state = &self.here.state;
        if before.state.frame == Frame::Absent && state.frame != Frame::Absent && state.homes.retired == 0 {
            self.guard(&p::FRAME_IS_UNSEEN, &[]);
            self.compute(&p::GIVE_BACK, &[]);
            self.commit();
            self.here.state.frame = Frame::Absent;
            self.here.state.homes = Homes { waiting: self.here.state.homes.waiting, ..before.state.homes };
        }
    }

    /// Ends the frame of a call that returns.
    pub(super) fn close_frame(&mut self) {
        if self.here.state.frame != Frame::Absent {
            self.finish_homes();
            self.compute(if self.host().kind.can_suspend() { &p::END_HOMES } else { &p::CLOSE }, &[]);
        }
    }
}
