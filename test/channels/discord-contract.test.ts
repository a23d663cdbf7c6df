import { discord } from '../../src/channels/discord/index.ts';
import { startDiscord } from '../support/discord.ts';
import { channelContract } from './contract.ts';

channelContract(discord, startDiscord);
