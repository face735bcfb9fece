def guess_sentence(g):
    return ""
