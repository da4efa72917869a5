//! Long work on other threads, watched from the one thread that may call the interpreter.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use cohortde::Monitor;

/// The time between two looks.
const PAUSE: Duration = Duration::from_millis(100);

/// How far the work has come.
#[derive(Clone, Debug)]
pub struct Progress {
    /// What is being done; empty before the first stage.
    pub stage: String,
    /// The share of the stage that is done.
    pub done: f64,
}

#[derive(Default)]
struct State {
    /// The stage, and its number of steps.
    stage: Mutex<(String, u64)>,
    steps: AtomicU64,
    cancelled: AtomicBool,
}

impl State {
    fn progress(&self) -> Progress {
        let (stage, total) = self.stage.lock().unwrap_or_else(PoisonError::into_inner).clone();
        Progress { stage, done: (self.steps.load(Relaxed) as f64 / total.max(1) as f64).min(1.0) }
    }
}

impl Monitor for State {
    fn begin(&self, stage: &str, total: u64) {
        self.steps.store(0, Relaxed);
        *self.stage.lock().unwrap_or_else(PoisonError::into_inner) = (stage.into(), total);
    }

    fn advance(&self, steps: u64) {
        self.steps.fetch_add(steps, Relaxed);
    }

    fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }
}

/// Runs `work` on another thread, and calls `look` on this one ten times a second. If a look
/// fails, the work is cancelled and awaited, since it may borrow the caller's memory.
pub fn watch<T: Send, E>(
    work: impl FnOnce(&dyn Monitor) -> T + Send,
    mut look: impl FnMut(Progress) -> Result<(), E>,
) -> Result<T, E> {
    let state = &State::default();
    let (running, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        let worker = scope.spawn(move || {
            let _running = running;
            work(state)
        });
        let mut looked = Ok(());
        while looked.is_ok() && ended.recv_timeout(PAUSE) == Err(RecvTimeoutError::Timeout) {
            looked = look(state.progress());
        }
        state.cancelled.store(looked.is_err(), Relaxed);
        let outcome = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        looked.map(|()| outcome)
    })
}

#[test]
fn a_failed_look_stops_the_work() {
    let work = |monitor: &dyn Monitor| {
        monitor.begin("waiting", 4);
        monitor.advance(1);
        while monitor.step(0).is_ok() {
            std::thread::sleep(PAUSE / 100);
        }
    };
    let look = |at: Progress| if at.done > 0.0 { Err((at.stage, at.done)) } else { Ok(()) };
    assert_eq!(watch(work, look), Err(("waiting".to_owned(), 0.25)));
    assert_eq!(watch(|_| 7, |_| Ok::<_, ()>(())), Ok(7));
}
