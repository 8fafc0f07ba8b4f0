//! Runs jobs in parallel, within make's limit when make started us.

use std::num::NonZeroUsize;
use std::sync::mpsc;

use anyhow::{Context, Result};
use jobserver::{Acquired, Client, FromEnvErrorKind};

/// The compiler recurses over the syntax tree. Only the pages that it touches are ever backed by memory.
const STACK_SIZE: usize = 256 << 20;

#[derive(Clone)]
pub enum Jobserver {
    Absent,
    Joined(Client),
    /// A parallel make runs us as one job, from a recipe that lacks the `+` which shares its slots.
    Withheld,
}

impl Jobserver {
    /// Call this before the process opens any file.
    pub fn inherit() -> Self {
        // SAFETY: nothing of ours can own the descriptors that MAKEFLAGS names yet.
        match unsafe { Client::from_env_ext(true) }.client {
            Ok(client) => Jobserver::Joined(client),
            Err(error) => match error.kind() {
                FromEnvErrorKind::NoEnvVar | FromEnvErrorKind::NoJobserver => Jobserver::Absent,
                _ => Jobserver::Withheld,
            },
        }
    }
}

pub struct Jobs {
    limit: usize,
    jobserver: Option<Client>,
}

impl Jobs {
    pub fn new(asked: Option<NonZeroUsize>, jobserver: &Jobserver) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let (usual, jobserver) = match jobserver {
            Jobserver::Absent => (cores, None),
            // Make's -j is the limit, and with distcc it is well above the number of cores.
            Jobserver::Joined(client) => (cores.max(64), Some(client.clone())),
            Jobserver::Withheld => (1, None),
        };
        Jobs { limit: asked.map_or(usual, NonZeroUsize::get), jobserver }
    }

    /// Does `work` for each item, starting them in order, and returns the results in that order.
    pub fn map<'a, T: Sync, R: Send>(
        &self,
        items: &'a [T],
        work: impl Fn(&'a T) -> R + Sync,
    ) -> Result<Vec<R>> {
        if items.is_empty() {
            return Ok(Vec::new());
        }
        let threads = self.limit.min(items.len());
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_SIZE).build();
        let pool = pool.context("cannot start threads; try a lower -j")?;

        // A job starts when it gets a slot: one of our own (`None`), or one lent by make.
        let (free, slots) = mpsc::channel::<Option<Acquired>>();
        for _ in 0..if self.jobserver.is_some() { 1 } else { threads } {
            let _ = free.send(None);
        }
        let lend = free.clone();
        let lender = self.jobserver.clone().map(|client| {
            client.into_helper_thread(move |token| drop(token.map(|token| lend.send(Some(token)))))
        });
        let lender = lender.transpose().context("cannot join make's jobserver")?;

        let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
        pool.in_place_scope(|scope| {
            for (index, (item, result)) in items.iter().zip(&mut results).enumerate() {
                if let Some(lender) = lender.as_ref().filter(|_| (1..threads).contains(&index)) {
                    lender.request_token();
                }
                let slot = Slot { token: slots.recv().ok().flatten(), free: free.clone() };
                let work = &work;
                scope.spawn(move |_| {
                    *result = Some(work(item));
                    drop(slot);
                });
            }
            // From here on, a slot that comes free goes back to make at once.
            drop((lender, slots));
        });
        Ok(results.into_iter().flatten().collect())
    }
}

/// The right to run one job. Dropping it passes it on.
struct Slot {
    token: Option<Acquired>,
    free: mpsc::Sender<Option<Acquired>>,
}

impl Drop for Slot {
    fn drop(&mut self) {
        let _ = self.free.send(self.token.take());
    }
}
