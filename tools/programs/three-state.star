# One token that goes up and down a ring for ever, with three states at each node.
#
# After Dijkstra, "Self-stabilizing systems in spite of distributed control", Communications of
# the ACM 17 (1974), the third solution. His bottom machine is --root, and his top machine is the
# node before it. A node has a token for each of its rules that is enabled.

# The neighbour whose id is one lower (-1) or one higher (+1), round the ring.
def beside(node, side):
    for other in node.neighbors:
        if other.id == (node.id + side) % node.n:
            return other
    return None

def admit(nodes):
    if len(nodes) < 3 or not all([beside(node, 1) for node in nodes]):
        return "three-state needs a ring whose nodes are in order, such as ring:9"
    return None

def start(node):
    return 0

def states(node):
    return [0, 1, 2]

# The state that each enabled rule gives.
def moves(node):
    left, right = beside(node, -1), beside(node, 1)
    above = (node.state + 1) % 3
    if node.is_root:
        return [(node.state - 1) % 3] if right.state == above else []
    if right.is_root:
        wanted = (left.state + 1) % 3
        return [wanted] if left.state == right.state and node.state != wanted else []
    return [above for other in [left, right] if other.state == above]

def enabled(node):
    return len(moves(node)) > 0

def step(node, dice):
    return moves(node)[0]

def legitimate(nodes):
    tokens = 0
    for node in nodes:
        tokens += len(moves(node))
        if tokens > 1:
            return False
    return tokens == 1
