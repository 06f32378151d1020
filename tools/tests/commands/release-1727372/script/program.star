# A breadth-first tree: each node finds its distance in hops from --root, and a parent.
#
# After Huang and Chen, "A self-stabilizing algorithm for constructing breadth-first trees",
# Information Processing Letters 41 (1992). Here their two rules are one.
#
# The state is (distance, parent's id). A distance of n stands for "no path".

def start(node):
    return (node.n, None)

def random(node, dice):
    return (dice.below(node.n + 2), dice.choice([None, dice.below(node.n)]))

def wanted(node):
    if node.is_root:
        return (0, None)
    nearest = min([other.state[0] for other in node.neighbors] + [node.n])
    if nearest + 1 >= node.n:
        return (node.n, None)
    parents = [other.id for other in node.neighbors if other.state[0] == nearest]

    # Keeping a parent that is as good as any saves a move.
    parent = node.state[1]
    return (nearest + 1, parent if parent in parents else parents[0])

def enabled(node):
    return node.state != wanted(node)

def step(node, dice):
    return wanted(node)

def answer(node):
    distance, parent = node.state
    for other in node.neighbors:
        if other.id == parent:
            return {"parent": other, "distance": distance}
    return {"parent": None, "distance": 0 if node.is_root else None}

def restore(node, cells):
    parents = [other.id for other in node.neighbors if other.name == cells["parent"]]
    return (int(cells["distance"] or node.n), parents[0] if parents else None)

# An ordinary breadth-first search from the root, one level at a time.
def check(nodes):
    level = [node for node in nodes if node.is_root]
    hops = {level[0].id: 0}
    for depth in range(1, len(nodes)):
        found = {other.id: other for node in level for other in node.neighbors if other.id not in hops}
        hops.update({id: depth for id in found})
        level = found.values()
        if not level:
            break
    for node in nodes:
        distance, parent = node.state
        if distance != hops.get(node.id, node.n):
            return "%s claims distance %d, and has %s" % (node.name, distance, hops.get(node.id, "no path"))
        closer = [other.id for other in node.neighbors if hops.get(other.id) == distance - 1]
        if parent not in (closer or [None]):
            return "the parent of %s is not a neighbour one hop closer to the root" % node.name
    return None
