from .crf import CRF as CRF
