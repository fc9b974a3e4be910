"""What `bench` and `reproduce` can run, for a `--help` that loads no numba."""

SECTIONS = {
    "tagging": "training and tagging, beside other taggers",
    "dicts": "tagging with feature dicts, beside sklearn-crfsuite",
    "crfsuite": "the drop-in for sklearn-crfsuite, beside the original",
    "stages": "where a token's time goes",
    "files": "file to file, beside word lists",
    "threads": "training on two threads, beside one",
    "viterbi": "the best path, beside other decoders",
    "marginals": "forward-backward, and search at order 2",
    "segments": "semi-Markov search, beside numpy and HiGHS",
    "sweeps": "speed by labels, length, dimension and threads",
    "graphs": "search on graphs with loops, beside HiGHS and numpy",
    "size": "the size of the model file",
    "memory": "the peak memory of commands",
    "start": "start-up, with and without compiled kernels",
    "extension": "a part in plain numpy, beside the built-in one",
    "assembly": "the vector instructions in the kernels",
    "parser": "training and parsing, beside UDPipe",
    "pipeline": "raw text to CoNLL-U, tokenising and training, beside UDPipe",
    "torch": "the CRF layer for PyTorch, beside pytorch-crf",
    "gpu": "the best path on a GPU, beside PyTorch",
}

EXPERIMENTS = {
    "newsgroups": "DISTRO on documents; needs newsgroups",
    "english": "DISTRO on parts of speech; needs ptb_sample",
    "basque": "the same for Basque; needs conll2007_basque",
    "morphology": "hundreds of labels; needs hu_szeged",
    "little-data": "100 sentences; needs ptb_sample and hu_szeged",
    "nuclear-norm": "the rank of the label vectors; needs ptb_sample",
    "family-tree": "LRE completes the Family Tree",
    "large-family": "LRE on 49 people",
    "dont-know": "LRE declines queries that have no answer",
    "link-prediction": "LRE on graphs; needs kinships, umls or the like",
    "hlre": "HLRE learns a small grammar",
}
