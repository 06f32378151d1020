//! The `node` and the `dice` that a script is handed.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::hash::Hash;
use std::sync::Arc;

use allocative::Allocative;
use passive_program::{Dice, Instance, NodeId, ProgramError};
use starlark::any::ProvidesStaticType;
use starlark::collections::StarlarkHasher;
use starlark::environment::{Methods, MethodsBuilder};
use starlark::starlark_module;
use starlark::values::float::UnpackFloat;
use starlark::values::list::AllocList;
use starlark::values::{
    Heap, NoSerialize, StarlarkValue, Trace, UnpackValue, Value, ValueLike, starlark_value,
};

use super::meter;

const NODE_FIELDS: &[&str] =
    &["id", "name", "state", "neighbors", "weight", "is_root", "n", "max_degree", "params"];

/// The attributes of nodes and dice. They cost nothing, or pay for themselves.
pub const ATTRIBUTES: &[&str] = &[
    "id",
    "name",
    "state",
    "neighbors",
    "neighbours",
    "weight",
    "is_root",
    "n",
    "max_degree",
    "params",
    "below",
    "choice",
    "chance",
];

/// What the nodes of one call have in common. Garbage is never collected, so nothing is traced.
#[derive(Debug, Trace, ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
pub struct Scene<'v> {
    #[trace(static)]
    instance: Arc<Instance>,
    params: Value<'v>,
    /// The nodes whose states are known, in ascending order.
    known: Vec<Known<'v>>,
}

#[derive(Debug, Trace)]
pub struct Known<'v> {
    id: NodeId,
    state: Value<'v>,
    neighbors: Cell<Option<Value<'v>>>,
    was_read: Cell<bool>,
}

#[starlark_value(type = "scene")]
impl<'v> StarlarkValue<'v> for Scene<'v> {}

impl<'v> Known<'v> {
    pub fn new(id: NodeId, state: Value<'v>) -> Self {
        Self { id, state, neighbors: Cell::new(None), was_read: Cell::new(false) }
    }

    fn read(&self) -> Value<'v> {
        self.was_read.set(true);
        self.state
    }
}

impl<'v> Scene<'v> {
    pub fn alloc(
        instance: &Arc<Instance>,
        params: Value<'v>,
        known: Vec<Known<'v>>,
        heap: Heap<'v>,
    ) -> Value<'v> {
        heap.alloc_complex_no_freeze(Self { instance: Arc::clone(instance), params, known })
    }

    /// The nodes of `scene` whose states the script has read.
    pub fn nodes_read(scene: Value<'v>) -> Vec<NodeId> {
        let known = scene.downcast_ref::<Self>().into_iter().flat_map(|scene| &scene.known);
        known.filter(|known| known.was_read.get()).map(|known| known.id).collect()
    }

    fn known(&self, id: NodeId) -> Option<&Known<'v>> {
        Some(&self.known[self.known.binary_search_by_key(&id, |known| known.id).ok()?])
    }
}

/// How many hops a script may go from a node.
#[derive(Clone, Copy, Debug, Trace)]
pub enum Sight {
    Hops(u8),
    Unlimited,
}

#[derive(Debug, Trace, ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
pub struct Node<'v> {
    scene: Value<'v>,
    id: NodeId,
    /// The node among whose neighbours this one stands.
    reached_from: Option<NodeId>,
    sight: Sight,
}

impl<'v> Node<'v> {
    pub fn alloc(scene: Value<'v>, id: NodeId, sight: Sight, heap: Heap<'v>) -> Value<'v> {
        heap.alloc_complex_no_freeze(Self { scene, id, reached_from: None, sight })
    }

    fn scene(&self) -> Option<&'v Scene<'v>> {
        self.scene.downcast_ref()
    }

    pub fn name(&self) -> Option<String> {
        Some(self.scene()?.instance.graph().name(self.id).into_owned())
    }

    fn neighbors(&self, scene: &Scene<'v>, heap: Heap<'v>) -> Option<Value<'v>> {
        let sight = match self.sight {
            Sight::Hops(hops) => Sight::Hops(hops.checked_sub(1)?),
            Sight::Unlimited => Sight::Unlimited,
        };
        let kept = scene.known(self.id).map(|known| &known.neighbors);
        if let Some(list) = kept.and_then(Cell::get) {
            return Some(list);
        }
        let neighbour = |&id: &NodeId| {
            let node = Self { scene: self.scene, id, reached_from: Some(self.id), sight };
            heap.alloc_complex_no_freeze(node)
        };
        let ids = scene.instance.graph().neighbours(self.id);
        let list = heap.alloc(AllocList(ids.iter().map(neighbour)));
        kept.inspect(|kept| kept.set(Some(list)));
        Some(list)
    }
}

fn weight_value(weight: f64, heap: Heap<'_>) -> Value<'_> {
    let whole = weight as i64;
    if whole as f64 == weight { heap.alloc(whole) } else { heap.alloc(weight) }
}

#[starlark_value(type = "node")]
impl<'v> StarlarkValue<'v> for Node<'v> {
    fn get_attr(&self, attribute: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        let scene = self.scene()?;
        let graph = scene.instance.graph();
        Some(match attribute {
            "id" => heap.alloc(self.id),
            "state" => scene.known(self.id)?.read(),
            "neighbors" | "neighbours" => self.neighbors(scene, heap)?,
            "weight" => weight_value(graph.weight(self.reached_from?, self.id), heap),
            "name" => heap.alloc(&*graph.name(self.id)),
            "is_root" => Value::new_bool(self.id == scene.instance.root()),
            "n" => heap.alloc(graph.node_count()),
            "max_degree" => heap.alloc(scene.instance.place(self.id).max_degree),
            "params" => scene.params,
            _ => return None,
        })
    }

    fn dir_attr(&self) -> Vec<String> {
        NODE_FIELDS.iter().map(|&field| field.to_owned()).collect()
    }

    fn equals(&self, other: Value<'v>) -> starlark::Result<bool> {
        Ok(other.downcast_ref::<Self>().is_some_and(|other| other.id == self.id))
    }

    fn write_hash(&self, hasher: &mut StarlarkHasher) -> starlark::Result<()> {
        self.id.hash(hasher);
        Ok(())
    }
}

#[derive(Debug, Trace, ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
pub struct ScriptDice(#[trace(static)] pub RefCell<Dice>);

starlark::methods_static!(DICE_METHODS = dice_methods);

#[starlark_value(type = "dice")]
impl<'v> StarlarkValue<'v> for ScriptDice {
    fn get_methods() -> Option<&'static Methods> {
        Some(DICE_METHODS.methods())
    }
}

fn roll<T>(dice: Value<'_>, draw: impl FnOnce(&mut Dice) -> T) -> starlark::Result<T> {
    Ok(draw(&mut dice.downcast_ref_err::<ScriptDice>()?.0.borrow_mut()))
}

fn misuse(how: &str) -> starlark::Error {
    starlark::Error::new_native(ProgramError::new(how))
}

pub fn is_sequence(value: Value<'_>) -> bool {
    matches!(value.get_type(), "list" | "tuple" | "range")
}

pub fn choose<'v>(
    dice: Value<'v>,
    items: Value<'v>,
    heap: Heap<'v>,
) -> starlark::Result<Value<'v>> {
    if !is_sequence(items) || items.length()? == 0 {
        return Err(misuse("dice.choice takes a list, tuple or range that is not empty"));
    }
    let length = items.length()? as u64;
    items.at(heap.alloc(roll(dice, |dice| dice.below(length))?), heap)
}

#[starlark_module]
fn dice_methods(builder: &mut MethodsBuilder) {
    fn below<'v>(this: Value<'v>, n: Value<'v>, heap: Heap<'v>) -> starlark::Result<u64> {
        meter::weigh(n, heap)?;
        let bound = u64::unpack_value(n).ok().flatten().filter(|&bound| bound > 0);
        let bound = bound.ok_or_else(|| misuse("dice.below takes an int from 1 to 2^64 - 1"))?;
        roll(this, |dice| dice.below(bound))
    }

    fn choice<'v>(
        this: Value<'v>,
        items: Value<'v>,
        heap: Heap<'v>,
    ) -> starlark::Result<Value<'v>> {
        choose(this, items, heap)
    }

    fn chance<'v>(this: Value<'v>, p: Value<'v>) -> starlark::Result<bool> {
        let p = UnpackFloat::unpack_value(p)?.filter(|p| (0.0..=1.0).contains(&p.0));
        let p = p.ok_or_else(|| misuse("dice.chance takes a probability from 0 to 1"))?;
        roll(this, |dice| dice.chance(p.0))
    }
}

impl fmt::Display for Scene<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<scene>")
    }
}

/// By number: a name may be long, and the meter counts a node as one step.
impl fmt::Display for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<node with id {}>", self.id)
    }
}

impl fmt::Display for ScriptDice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<dice>")
    }
}
