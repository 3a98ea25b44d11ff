"""Differential equations from trajectories. It knows nothing of specs, and loads Diffrax late.

The rows are smoothed (`smoothing`), each rate is posed in the weak form (`weak`), sums of `terms`
are searched there (`subsets`), and the best systems are refitted on the trajectories by multiple
shooting (`shooting`, over `flow`), where one is chosen (`choosing`).

To integrate a fitted system:

    from lgo_dsl.data.trajectories import variables_of
    from lgo_dsl.dynamics.simulation import integrate

    variables = variables_of(schema.targets or (schema.target,), schema.inputs)
    states = integrate([each.tree for each in model.equations], variables, start, columns)

`start` holds a value for each of `variables.states`. `columns` holds, by name and in the order of
time, `variables.time` and each driving input; `columns_at` gives those at other times.
The result is (rows, states), with NaN from where the system blows up.
"""
