"""Whole episodes as jobs to time. They use the public interface alone, so that they run on any version."""

import gymnasium as gym

import attention_env

ID = "attention_env/Attention-v0"
FRAMES = 200


def plain(targets, **changes):
    scenario = attention_env.Scenario(frames=FRAMES, targets=[{"count": targets, "process_noise": 0.2}])
    return scenario.changed(**changes)


def single(env, choices):
    """An episode that takes the first `choices` actions in turn."""

    def episode():
        env.reset()
        steps, ended = 0, False
        while not ended:
            _, _, terminated, truncated, _ = env.step(steps % choices)
            steps, ended = steps + 1, terminated or truncated
        return steps

    return episode


def batched(scenario, scenes):
    """An episode of max-uncertainty's own actions, replayed so that the policy's time is not counted.

    The job counts frames: with several sensors, a frame takes a step for each.
    """
    envs = gym.make_vec(ID, num_envs=scenes, scenario=scenario)
    policy, script = attention_env.load_policy("max-uncertainty", envs), []
    observation, _ = envs.reset(seed=0)
    truncated = [False]
    while not truncated[0]:
        script.append(policy.predict(observation)[0])
        observation, _, _, truncated, _ = envs.step(script[-1])

    def episode():
        envs.reset(seed=0)
        for actions in script:
            envs.step(actions)
        return scenes * envs.scenario.frames

    return episode
