# Clocks that tick for ever, and differ by at most one tick between neighbours.
#
# After Boulinier, Petit and Villain, "When graph theory helps self-stabilization", PODC (2004).
# Their period must exceed the graph's longest cycle, and their tail must be as long as its
# longest chordless cycle less two. Here both follow from the number of nodes.
#
# The state is the time on a dial of n + 1 ticks, or below zero on the tail that leads into it.

def period(node):
    return max(node.n + 1, 3)

def tail(node):
    return max(node.n - 2, 1)

def start(node):
    return 0

def states(node):
    return range(-tail(node), period(node))

# How far each neighbour is ahead, round the dial. It is None if either clock is on the tail.
def leads(node):
    return [
        (other.state - node.state) % period(node) if min(node.state, other.state) >= 0 else None
        for other in node.neighbors
    ]

def is_in_step(node):
    return node.state >= 0 and all([lead in (0, 1, period(node) - 1) for lead in leads(node)])

# What the rule that holds gives, or None.
def moved(node):
    if node.state < 0:
        may_climb = all([node.state <= other.state and other.state <= 0 for other in node.neighbors])
        return node.state + 1 if may_climb else None
    if all([lead in (0, 1) for lead in leads(node)]):
        return (node.state + 1) % period(node)
    return -tail(node) if node.state > 0 and not is_in_step(node) else None

def enabled(node):
    return moved(node) != None

def step(node, dice):
    return moved(node)

def legitimate(nodes):
    for node in nodes:
        if not is_in_step(node):
            return False
    return True
