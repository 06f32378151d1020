//! One interpreter for each thread, kept from call to call, since a new one allocates a megabyte.
//!
//! An interpreter borrows a heap that exists only inside a closure. So it lives in a future that
//! does one job each time that it is polled.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use starlark::environment::Module;
use starlark::eval::Evaluator;

use super::meter;

/// Nothing on a heap is freed, so the interpreter is replaced after this many bytes or steps.
const RENEW_AFTER_BYTES: usize = 512 * 1024;
const RENEW_AFTER_STEPS: u64 = 500_000;

type Job = Box<dyn for<'v> FnOnce(&mut Evaluator<'v, '_, '_>)>;

struct Interpreter {
    inbox: Rc<Cell<Option<Job>>>,
    life: Pin<Box<dyn Future<Output = ()>>>,
}

thread_local! {
    static IDLE: Cell<Option<Interpreter>> = const { Cell::new(None) };
}

/// An evaluator that obeys the [`meter`].
pub fn bounded<'v, 'a>(module: &'a Module<'v>) -> Evaluator<'v, 'a, 'a> {
    let mut eval = Evaluator::new(module);
    let heap = module.heap();
    eval.disable_gc();
    eval.set_check_cancelled(Box::new(move || meter::must_stop(heap)));
    eval.set_max_callstack_size(meter::MAX_CALL_DEPTH).expect("it is set once, and not to zero");
    eval
}

impl Interpreter {
    fn new() -> Self {
        let inbox = Rc::new(Cell::new(None::<Job>));
        let jobs = Rc::clone(&inbox);
        let life = Module::with_temp_heap_async(async move |module| {
            let mut eval = bounded(&module);
            let mut steps = 0;
            loop {
                let job = poll_fn(|_| jobs.take().map_or(Poll::Pending, Poll::Ready)).await;
                job(&mut eval);
                steps += meter::spent();
                if steps > RENEW_AFTER_STEPS || module.heap().allocated_bytes() > RENEW_AFTER_BYTES
                {
                    break;
                }
            }
        });
        Self { inbox, life: Box::pin(life) }
    }
}

pub fn run<T: 'static>(job: impl for<'v> FnOnce(&mut Evaluator<'v, '_, '_>) -> T + 'static) -> T {
    let mut interpreter = IDLE.take().unwrap_or_else(Interpreter::new);
    let outbox = Rc::new(Cell::new(None));
    let result = Rc::clone(&outbox);
    interpreter.inbox.set(Some(Box::new(move |eval| result.set(Some(job(eval))))));
    if interpreter.life.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
        IDLE.set(Some(interpreter));
    }
    outbox.take().expect("one poll does the waiting job")
}
