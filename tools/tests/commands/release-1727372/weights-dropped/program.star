# Shortest paths from --root, by the --weights of the edges, which must not be negative.
#
# After Huang and Lin, "A self-stabilizing algorithm for the shortest path problem in a
# distributed system", Computers and Mathematics with Applications 43 (2002). The count of hops
# is added here: it ends a path that leads nowhere, in a graph that is not connected.
#
# The state is (distance, hops, parent's id), or None for "no path".

def start(node):
    return None

def random(node, dice):
    if dice.chance(0.1):
        return None
    return (dice.below(10 * node.n), dice.below(node.n + 1), dice.below(node.n))

def wanted(node):
    offers = []
    for other in node.neighbors:
        if other.weight < 0:
            fail("the edge to", other.name, "has the negative weight", other.weight)
        if other.state != None and other.state[1] + 1 < node.n:
            offers.append((other.state[0] + other.weight, other.state[1] + 1, other.id))
    if node.is_root:
        return (0, 0, None)
    return min(offers) if offers else None

def enabled(node):
    return node.state != wanted(node)

def step(node, dice):
    return wanted(node)

def answer(node):
    distance, _, parent = node.state or (None, None, None)
    parents = [other for other in node.neighbors if other.id == parent]
    return {"parent": parents[0] if parents else None, "distance": distance}

# An answer has no hops, so the nodes count those again.
def restore(node, cells):
    text = cells["distance"]
    if text == "":
        return None
    parents = [other.id for other in node.neighbors if other.name == cells["parent"]]
    return (int(text) if text.isdigit() else float(text), len(parents), parents[0] if parents else None)

# The distances are the shortest if no edge offers a short cut, and the parents form a tree
# along which the weights add up.
def check(nodes):
    distance = [node.state[0] if node.state else float("inf") for node in nodes]
    children = [[] for node in nodes]
    for node in nodes:
        for other in node.neighbors:
            through_other = distance[other.id] + other.weight
            if through_other < distance[node.id]:
                return "%s has a shorter path through %s" % (node.name, other.name)
            if node.state and node.state[2] == other.id and through_other == distance[node.id]:
                children[other.id].append(node.id)
    root = [node for node in nodes if node.is_root][0]
    if root.state != (0, 0, None):
        return "the root %s has a parent or a distance" % root.name
    tree = [root.id]
    for index in range(len(nodes)):
        if index < len(tree):
            tree.extend(children[tree[index]])
    in_tree = set(tree)
    for node in nodes:
        if node.state and node.id not in in_tree:
            return "the parents of %s give no path of its distance to the root" % node.name
    return None
