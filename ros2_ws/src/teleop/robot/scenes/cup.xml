<mujoco model="cup">
  <custom>
    <text name="task" data="Put the cup in the basket."/>
    <numeric name="turn:cup" data="180"/>
    <numeric name="turn:basket" data="15"/>
    <numeric name="drop:cup" data="0.08"/>
  </custom>
  <default>
    <geom type="box"/>
    <site type="box" group="5"/>
    <default class="leg"><geom size="0.02 0.02 0.37" rgba="0.3 0.3 0.32 1"/></default>
    <default class="wicker"><geom rgba="0.2 0.45 0.75 1" density="400"/></default>
    <default class="print"><geom type="cylinder" contype="0" conaffinity="0" mass="0"/></default>
  </default>
  <worldbody>
    <body name="table" pos="0.7 0 0">
      <geom pos="0 0 0.76" size="0.3 0.5 0.02" rgba="0.55 0.5 0.43 1"/>
      <geom class="leg" pos="0.26 0.46 0.37"/>
      <geom class="leg" pos="0.26 -0.46 0.37"/>
      <geom class="leg" pos="-0.26 0.46 0.37"/>
      <geom class="leg" pos="-0.26 -0.46 0.37"/>
      <site name="start:cup" pos="-0.2 -0.14 0.78" size="0.03 0.05 0.01"/>
      <site name="start:basket" pos="-0.16 0.12 0.78" size="0.02 0.04 0.01"/>
    </body>

    <body name="cup" pos="0.5 -0.14 0.84">
      <freejoint/>
      <!-- It collides as a solid cylinder; the dark disc is its opening. -->
      <geom type="cylinder" size="0.03 0.06" mass="0.1" rgba="0.85 0.2 0.15 1" priority="1" condim="4" friction="1 0.01"/>
      <geom class="print" pos="0 0 0.06" size="0.026 0.0005" rgba="0.25 0.05 0.04 1"/>
    </body>

    <body name="basket" pos="0.54 0.12 0.78">
      <freejoint/>
      <geom class="wicker" pos="0 0 0.005" size="0.11 0.11 0.005"/>
      <geom class="wicker" pos="0.105 0 0.03" size="0.005 0.11 0.02"/>
      <geom class="wicker" pos="-0.105 0 0.03" size="0.005 0.11 0.02"/>
      <geom class="wicker" pos="0 0.105 0.03" size="0.1 0.005 0.02"/>
      <geom class="wicker" pos="0 -0.105 0.03" size="0.1 0.005 0.02"/>
      <site name="goal:cup" pos="0 0 0.045" size="0.1 0.1 0.035"/>
    </body>
  </worldbody>
</mujoco>
