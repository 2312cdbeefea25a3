"""Arrays that stay with the daemon. Each module uses only those before it in this list:

layout, memory, value, orders, evaluator, arithmetic, array, functions, transforms, repeat
"""
