def guesses_about(plan):
    return []


def weightiest(g, o):
    return []
