# One token that goes round a ring for ever, with k states at each node.
#
# After Dijkstra, "Self-stabilizing systems in spite of distributed control", Communications of
# the ACM 17 (1974), the first solution. A node has a token while it is enabled.
#
# The state is a number below k. With k = 0, k is the number of nodes, which is always enough.

params = {"k": 0}

def k(node):
    return node.params["k"] or node.n

# The neighbour with the next lower id, round the ring.
def before(node):
    for other in node.neighbors:
        if (other.id + 1) % node.n == node.id:
            return other
    return None

def admit(nodes):
    if len(nodes) < 2 or not all([before(node) for node in nodes]):
        return "token-ring needs a ring whose nodes are in order, such as ring:9"
    return None

def start(node):
    return 0

def states(node):
    return range(k(node))

def enabled(node):
    return (node.state == before(node).state) == node.is_root

def step(node, dice):
    return (node.state + 1) % k(node) if node.is_root else before(node).state

def legitimate(nodes):
    tokens = 0
    for node in nodes:
        tokens += int(enabled(node))
        if tokens > 1:
            return False
    return tokens == 1
