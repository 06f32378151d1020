# One token on a ring of odd size without a root, by coin tosses. All nodes must move at once.
#
# After Herman, "Probabilistic self-stabilization", Information Processing Letters 35 (1990).
# It holds only under --daemon synchronous.
#
# The state is a bit. A node has a token if its bit equals that of the node before it.

# The neighbour with the next lower id, round the ring.
def before(node):
    for other in node.neighbors:
        if (other.id + 1) % node.n == node.id:
            return other
    return None

def admit(nodes):
    if len(nodes) % 2 == 0 or not all([before(node) for node in nodes]):
        return "herman needs a ring of odd size whose nodes are in order, such as ring:9"
    return None

def start(node):
    return 0

def states(node):
    return [0, 1]

def has_token(node):
    return node.state == before(node).state

def enabled(node):
    return True

def step(node, dice):
    return dice.below(2) if has_token(node) else before(node).state

def legitimate(nodes):
    tokens = 0
    for node in nodes:
        tokens += int(has_token(node))
        if tokens > 1:
            return False
    return tokens == 1
