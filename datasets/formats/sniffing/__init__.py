"""Tell the layout of tagged text from its first lines.

`choosing` asks the other modules in turn: `conll`, then `tables`, and last `columns`.
"""
